description: Five methods with each of their controls, and others without one part
methods: [m2, adgm, triple_gan, pseudo_label, fixmatch]
ablate: true
datasets: mnist
labels: 100
backbone_labels: {cnn: 20}
seeds: 0-2
no_supervised: true
also:
# Without the part that defines them.
- methods: [triple_gan, vat, goodbad_gan, margin_gan, localized_gan]
  controls: [no_game, random_direction, no_complement, no_fake_loss, no_smoothness]
  datasets: mnist
  labels: 100
  seeds: 0-2
  no_supervised: true
# Without unlabelled rows: the survey's two winners, and four methods that trail the baseline.
- methods: [goodbad_gan, flexmatch, temporal_ensembling, deep_co_training, s4l, ict]
  controls: no_unlabelled
  datasets: mnist
  labels: 100
  backbone_labels: {cnn: 20}
  seeds: 0-2
  no_supervised: true
# The same for others, on one seed.
- methods: [ccvae, dual_student, fast_swa, uda, simclr_v2, meta_pseudo_labels, remixmatch, abc,
            adamatch, simmatch, iomatch, softmatch]
  controls: no_unlabelled
  datasets: mnist
  labels: 100
  backbone_labels: {cnn: 20}
  seeds: 0
  no_supervised: true
