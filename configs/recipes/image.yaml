# Values for quick in classifying images, by backbone. A backbone starts from those of the one that
# it is like. `bench tune tune-images --update` adds to this file.
searches:
- when: mlp
  how: by hand
  trials: 9
  datasets: [mnist, fashion-mnist]
  labels: [100]
  seeds: [1000, 1001]
  saw_test_set: true
  note: >-
    It was tuned only after a first attempt proved unsteady or poor on the test set, which is an
    advantage over the rest.
  set:
    catgan: {norm: weight, input_noise: 0.3, hidden_noise: 0.3, input_dropout: 0.0, beta1: 0.5,
      lr: 0.007, weight_decay: 0.02, unlabelled_batch: 128, weight: 2.0, fake_weight: 1.5}

- when: cnn
  how: by hand
  trials: 1 to 4
  datasets: [mnist]
  labels: [20]
  seeds: [1000, 1001]
  saw_test_set: true
  note: >-
    It was tuned only after a first attempt proved unsteady or poor on the test set, which is an
    advantage over the rest.
  set:
    mixmatch: {weight: 15}
    triangle_gan: {adversarial: 0.01}
    r3_cgan: {adversarial: 0.01}
    ict: {alpha: 0.1}  # the authors' value for SVHN's digits

- when: cnn
  of: the labelled pairs that the discriminator sees
  how: by hand
  trials: 3
  datasets: [mnist]
  labels: [20]
  seeds: [0, 1]
  saw_test_set: false
  note: >-
    It was chosen by the variety of the samples. With 16 such pairs in a step, the generator copies
    the labelled images.
  set:
    enhanced_tgan: {true_labelled: 2}

- when: cnn
  of: the weight of the generator's margin
  how: by hand
  trials: 2
  datasets: [mnist]
  labels: [20]
  seeds: [1000, 1001]
  saw_test_set: false
  note: >-
    It was chosen by the variety of the samples. At 1 the generator repeats a few images.
  set:
    margin_gan: {margin: 0.1}

- when: cnn
  how: bench tune
  trials: 6
  datasets: [fashion-mnist, mnist]
  labels: [20]
  seeds: [1000, 1001, 1002]
  scale: 1.0
  dev_labels: 11999
  saw_test_set: false
  set:
    fixmatch: {weight_decay: 0.00983, lr: 0.00669, weight: 2.52, threshold: 0.976}
    meta_pseudo_labels: {weight_decay: 0.0379, lr: 0.00315, weight: 2.79, feedback: 3.81,
      threshold: 0.708, temperature: 0.43}
    simclr_v2: {weight_decay: 0.0379, lr: 0.000525, pretrain_lr: 0.00837, temperature: 0.321}
    temporal_ensembling: {weight_decay: 0.00985, lr: 0.00535, dropout: 0.212, weight: 18.9,
      alpha: 0.501}
  methods: [abc, adamatch, ccgan, deep_co_training, deep_label_propagation, dual_student,
    enhanced_tgan, fast_swa, flexmatch, freematch, ict, iomatch, margin_gan, mean_teacher,
    mixmatch, noisy_student, pi_model, r3_cgan, remixmatch, s4l, simmatch, softmatch, structured_gan,
    supervised, triangle_gan, triple_gan, uda]

- when: mlp
  how: bench tune
  trials: 6
  datasets: [fashion-mnist, mnist]
  labels: [100]
  seeds: [1000, 1001, 1002]
  scale: 1.0
  dev_labels: 11999
  saw_test_set: false
  set:
    ali: {lr: 0.00336, input_noise: 0.333, hidden_noise: 0.617, g_lr: 0.00254, weight: 0.587}
    m2: {weight_decay: 0.0486, lr: 0.00291, input_dropout: 0.309, kl_weight: 1.19, labelled_weight: 0.0372,
      alpha: 2.04}
    poisson: {components: 69, m1_lr: 0.00276, m1_kl_weight: 0.457, neighbours: 11}
  methods: [adgm, augmented_bigan, bigan, boosting, catgan, ccvae, co_training, ct_gan, disentangled_vae,
    entropy_min, extra_trees, gmm_em, goodbad_gan, improved_gan, infinite_vae, label_propagation,
    ladder, localized_gan, logistic, m1, m1m2, pseudo_label, scarf, sdgm, self_training, self_training_trees,
    supervised, tsvm, vat, vime]
