# How the value for colour images was found. The value itself is in benchmark/recipes/conditions.py.
searches:
- of: the normalisation of the generator of colour images
  how: by hand
  trials: 1
  datasets: [cifar10-jpeg]
  labels: [4000]
  seeds: [1000]
  saw_test_set: true
  note: >-
    It is that of ImprovedGAN's authors. The need for it showed in runs on the test split of
    CIFAR-10, in which the generator drew one image only.
  methods: [catgan, improved_gan, ali, augmented_bigan, bigan, goodbad_gan, structured_gan,
    triangle_gan, triple_gan, ct_gan, enhanced_tgan, margin_gan, r3_cgan]
