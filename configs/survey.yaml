description: Every classifier on MNIST, with 100 labels on mlp and 20 on cnn
methods: all
datasets: mnist
labels: 100
backbone_labels: {cnn: 20}
seeds: 0-2
also:
# The methods on mlp have five seeds. A submission needs only the three above.
- methods: [logistic, boosting, extra_trees, supervised,
            m1, m2, m1m2, adgm, sdgm, disentangled_vae, infinite_vae, ccvae,
            improved_gan, catgan, bigan, ali, augmented_bigan, goodbad_gan, ct_gan, localized_gan,
            ladder, vat, vime, label_propagation, poisson, pseudo_label, entropy_min, scarf,
            self_training, self_training_trees, co_training, tsvm, gmm_em]
  datasets: mnist
  labels: 100
  seeds: 0-4
  no_supervised: true
