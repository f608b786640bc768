description: Nine methods with each of their controls, and other methods without one part
methods: [m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label, vat, fixmatch]
ablate: true
datasets: mnist
labels: 100
backbone_labels: {cnn: 20}
seeds: 0-2
no_supervised: true
also:
# Four GANs without the part that defines them.
- methods: [triple_gan, goodbad_gan, margin_gan, localized_gan]
  controls: [no_game, no_complement, no_fake_loss, no_smoothness]
  datasets: mnist
  labels: 100
  seeds: 0-2
  no_supervised: true
# The survey's winner on each backbone.
- methods: [goodbad_gan, flexmatch]
  controls: no_unlabelled
  datasets: mnist
  labels: 100
  backbone_labels: {cnn: 20}
  seeds: 0-2
  no_supervised: true
# Others, on one seed.
- methods: [ccvae, temporal_ensembling, dual_student, fast_swa, uda, deep_co_training, s4l,
            simclr_v2, meta_pseudo_labels, ict, remixmatch, abc, adamatch, simmatch, iomatch,
            softmatch]
  controls: no_unlabelled
  datasets: mnist
  labels: 100
  backbone_labels: {cnn: 20}
  seeds: 0
  no_supervised: true
