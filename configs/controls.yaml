description: Nine methods with each of their controls, and the others without unlabelled rows
methods: [m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label, vat, fixmatch]
ablate: true
datasets: mnist
labels: 100
backbone_labels: {cnn: 20}
seeds: 0-2
no_supervised: true
also:
# On ten seeds: every control of the VAEs, the GANs and Pseudo-Label, and the parts that define
# VAT and FixMatch.
- methods: [m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label, vat, fixmatch]
  controls: [m1.no_transduction, m1.no_unlabelled, m2.no_unlabelled, m1m2.no_unlabelled,
             adgm.no_auxiliary, adgm.no_unlabelled, improved_gan.no_unlabelled,
             triple_gan.no_game, triple_gan.no_unlabelled, pseudo_label.no_unlabelled,
             vat.random_direction, vat.no_perturbation, fixmatch.no_strong_augmentation]
  datasets: mnist
  labels: 100
  backbone_labels: {cnn: 20}
  seeds: 0-9
  no_supervised: true
# Without the part that defines them, and GoodBadGAN without unlabelled rows.
- methods: [goodbad_gan, localized_gan]
  controls: [goodbad_gan.no_complement, goodbad_gan.no_unlabelled, localized_gan.no_smoothness]
  datasets: mnist
  labels: 100
  seeds: 0-2
  no_supervised: true
# The survey's two winners on its five seeds: without unlabelled rows, and CT-GAN without its term.
- methods: [ct_gan, flexmatch]
  controls: [no_unlabelled, ct_gan.no_consistency]
  datasets: mnist
  labels: 100
  backbone_labels: {cnn: 20}
  seeds: 0-4
  no_supervised: true
# The same on one seed, for the rest of the survey.
- methods: [sdgm, disentangled_vae, infinite_vae, ccvae,
            catgan, bigan, ali, augmented_bigan, localized_gan,
            ladder, uda, vime, label_propagation, poisson, entropy_min, scarf,
            freematch, abc, adamatch, simmatch, iomatch, softmatch,
            self_training, self_training_trees, co_training, tsvm, gmm_em,
            ccgan, margin_gan, triangle_gan, structured_gan, enhanced_tgan, r3_cgan,
            pi_model, temporal_ensembling, mean_teacher, fast_swa, dual_student,
            deep_label_propagation, deep_co_training, noisy_student, meta_pseudo_labels,
            s4l, simclr_v2, ict, mixmatch, remixmatch]
  controls: no_unlabelled
  datasets: mnist
  labels: 100
  backbone_labels: {cnn: 20}
  seeds: 0
  no_supervised: true
