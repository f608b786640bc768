# The budget `standard` for colour images on cnn6, over the values of `quick` for cnn. Each method's
# steps take about half an hour on 32x32 images, in float32, on a core that does 200 GFLOP/s.
searches:
- how: by hand
  trials: 4 to 7
  datasets: [cifar10-jpeg]
  labels: [4000]
  seeds: [1000, 1001]
  saw_test_set: false
  note: >-
    The steps are sized for time. Only Mean Teacher's weight was changed, and only its weights of
    100 and 300 ran on the second seed. The baseline's best trial gained 0.4 points, but with
    more strong augmentation than its rivals have.
  set:
    supervised: {steps: 36000, lr: 0.005, weight_decay: 0.1, dropout: 0.0, labelled_batch: 48}
    fixmatch: {steps: 12000, lr: 0.005, weight_decay: 0.1, labelled_batch: 48,
      unlabelled_batch: 80, threshold: 0.9, weight: 1.0, weak_targets: true}
    mean_teacher: {steps: 14000, lr: 0.005, weight_decay: 0.1, dropout: 0.0, labelled_batch: 48,
      unlabelled_batch: 48, average: 0.02, weight: 100.0}

- how: by hand
  trials: 3
  datasets: [cifar10-jpeg]
  labels: [4000]
  seeds: [1000]
  saw_test_set: false
  note: >-
    The trials had a collapsed generator, without generator_unit_norm, and none replaced the start.
  set:
    improved_gan: {steps: 12000, lr: 0.003, weight_decay: 0.1, input_noise: 0.0, hidden_noise: 0.0,
      labelled_batch: 48, unlabelled_batch: 32, fake_batch: 32, z: 64, generator_widths: [256],
      generator_upsamples: true, unlabelled_weight: 0.3, colour_weight: 1.0,
      absolute_matching: true, average: 0.02}

- how: borrowed
  saw_test_set: false
  note: >-
    They have FixMatch's values, untried.
  set:
    flexmatch: {steps: 12000, lr: 0.005, weight_decay: 0.1, labelled_batch: 48,
      unlabelled_batch: 80, threshold: 0.9, weight: 1.0, weak_targets: true}
    freematch: {steps: 12000, lr: 0.005, weight_decay: 0.1, labelled_batch: 48,
      unlabelled_batch: 80, weight: 1.0, weak_targets: true}
    softmatch: {steps: 12000, lr: 0.005, weight_decay: 0.1, labelled_batch: 48,
      unlabelled_batch: 80, weight: 1.0, weak_targets: true}

- how: untuned
  saw_test_set: false
  note: >-
    The classifiers have the baseline's optimiser and labelled batch, and the steps are sized for
    time. Pseudo-Label has the threshold of Oliver and others (2018). TripleGAN's generator does not
    collapse under its discriminator, and has been run only without generator_unit_norm.
  set:
    pseudo_label: {steps: 20000, lr: 0.005, weight_decay: 0.1, dropout: 0.0, labelled_batch: 48,
      unlabelled_batch: 48, threshold: 0.95}
    m2: {steps: 12000, lr: 0.003, weight_decay: 0.1, dropout: 0.0, labelled_batch: 48,
      unlabelled_batch: 48, vae_channels: 32, z: 64, encoder: [256], decoder: [256],
      labelled_weight: 1.0}
    adgm: {steps: 12000, lr: 0.003, weight_decay: 0.1, dropout: 0.0, labelled_batch: 48,
      unlabelled_batch: 48, vae_channels: 32, z: 64, encoder: [256], decoder: [256],
      labelled_weight: 1.0}
    triple_gan: {pretrain_steps: 2500, steps: 9500, lr: 0.005, weight_decay: 0.1, dropout: 0.0,
      labelled_batch: 48, unlabelled_batch: 48, fake_batch: 32, z: 64, generator_widths: [256],
      generator_upsamples: true, generator_unit_norm: false, discriminator_channels: 32,
      d_lr: 0.001, gradient_penalty: 0.1, entropy: 0.3, balance: 0.3, pretrain_balance: 0.3}
