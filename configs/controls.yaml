description: Nine methods with each of their controls, and every other without unlabelled rows
methods: [m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label, vat, fixmatch]
ablate: true
datasets: mnist
labels: 100
backbone_labels: {cnn: 20}
seeds: 0-2
no_supervised: true
also:
# Without the part that defines them.
- methods: [triple_gan, goodbad_gan, margin_gan, localized_gan]
  controls: [no_game, no_complement, no_fake_loss, no_smoothness]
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
# The same for all the others, on one seed.
- methods: [sdgm, disentangled_vae, infinite_vae, ccvae,
            catgan, ccgan, bigan, ali, augmented_bigan, ct_gan, localized_gan, margin_gan,
            triangle_gan, structured_gan, enhanced_tgan, r3_cgan,
            ladder, pi_model, mean_teacher, dual_student, fast_swa, uda, vime,
            label_propagation, poisson, deep_label_propagation,
            entropy_min, noisy_student, simclr_v2, meta_pseudo_labels, scarf,
            mixmatch, remixmatch, freematch, abc, adamatch, simmatch, iomatch, softmatch,
            self_training, self_training_trees, co_training, tsvm, gmm_em]
  controls: no_unlabelled
  datasets: mnist
  labels: 100
  backbone_labels: {cnn: 20}
  seeds: 0
  no_supervised: true
