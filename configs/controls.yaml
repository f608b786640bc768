description: Eight methods with each of their controls, and most others without unlabelled rows
methods: [m1, m2, m1m2, adgm, improved_gan, pseudo_label, vat, fixmatch]
ablate: true
datasets: mnist
labels: 100
backbone_labels: {cnn: 20}
seeds: 0-2
no_supervised: true
also:
# Without the part that defines them. TripleGAN's controls are in the suite weak-augmentation.
- methods: [goodbad_gan, localized_gan]
  controls: [no_complement, no_smoothness]
  datasets: mnist
  labels: 100
  seeds: 0-2
  no_supervised: true
# Without unlabelled rows: the survey's two winners.
- methods: [goodbad_gan, flexmatch]
  controls: no_unlabelled
  datasets: mnist
  labels: 100
  backbone_labels: {cnn: 20}
  seeds: 0-2
  no_supervised: true
# The same on one seed, for all the others on mlp and for FixMatch's relatives.
- methods: [sdgm, disentangled_vae, infinite_vae, ccvae,
            catgan, bigan, ali, augmented_bigan, ct_gan, localized_gan,
            ladder, uda, vime, label_propagation, poisson, entropy_min, scarf,
            freematch, abc, adamatch, simmatch, iomatch, softmatch,
            self_training, self_training_trees, co_training, tsvm, gmm_em]
  controls: no_unlabelled
  datasets: mnist
  labels: 100
  backbone_labels: {cnn: 20}
  seeds: 0
  no_supervised: true
