# Values for quick on an encoder's vectors, over those of vector.yaml.
# `bench tune tune-embeddings --update` adds to this file.
searches:
- how: by hand
  trials: 2 to 8
  datasets: [banking77, ag-news-test, eurosat-2k, spoken-digits]
  seeds: [1000, 1001]
  saw_test_set: false
  note: >-
    vat and poisson had the most. These are the datasets that the recipes are reported on.
  set:
    supervised: {steps: 500, swap_noise: 0.0, input_noise: 1.0, lr: 0.002, weight_decay: 0.001}
    m1: {m1_z: 48}
    m1m2: {m1_z: 48}
    m2: {steps: 700, alpha: 60.0, swap_noise: 0.2, input_noise: 0.8, z: 8}
    improved_gan: {steps: 700, swap_noise: 0.0, input_noise: 1.0, unlabelled_weight: 1.0}
    vat: {epsilon: 1.8, input_noise: 0.3}
    label_propagation: {components: 128, neighbours: 20}
    poisson: {components: 128, neighbours: 12}
    pseudo_label: {steps: 700, swap_noise: 0.0, input_noise: 1.2}
    fixmatch: {steps: 700, swap_noise: 0.3, input_noise: 1.0, threshold: 0.97, weight: 2.0}

- how: by hand
  trials: 4
  datasets: [banking77, ag-news-test, eurosat-2k, spoken-digits]
  seeds: [1000, 1001]
  saw_test_set: false
  note: >-
    Its recipe for tables was the best.
  methods: [triple_gan]

- how: untuned
  saw_test_set: false
  note: >-
    It starts from its defaults, and not from its values for tables.
  set:
    logistic: {c: 1.0}
    boosting: {leaves: 8, rate: 0.1}

- how: borrowed
  saw_test_set: false
  note: >-
    Each starts from its nearest tuned relative's values. The methods that learn from random noise
    take Pseudo-Label's, since VAT's is mostly adversarial.
  borrow:
    m2: [adgm, sdgm, disentangled_vae, ccvae]
    improved_gan: [catgan, ali, bigan, augmented_bigan, goodbad_gan, ct_gan, localized_gan]
    pseudo_label: [pi_model, temporal_ensembling, mean_teacher, dual_student, fast_swa, ict,
      mixmatch, deep_co_training, entropy_min, noisy_student, deep_label_propagation]
    fixmatch: [uda, meta_pseudo_labels, remixmatch, flexmatch, adamatch, simmatch, freematch,
      softmatch]
  set:
    ccvae: {z_class: 8}

- how: bench tune
  trials: 6
  datasets: [banking77, spoken-digits]
  labels: [20, 154]
  seeds: [1000, 1001, 1002, 1003]
  scale: 1.0
  dev_labels: 1273
  saw_test_set: false
  set:
    augmented_bigan: {weight_decay: 0.00811, lr: 0.00522, d_lr: 0.00759, g_lr: 0.00184, discriminator_noise: 0.657,
      input_noise: 1.26, hidden_noise: 0.383, unlabelled_weight: 0.765, tangent: 0.505}
    entropy_min: {weight_decay: 0.0502, lr: 0.00573, input_noise: 2.02, hidden_noise: 0.157,
      weight: 0.514}
    localized_gan: {weight_decay: 0.00234, lr: 0.00292, input_noise: 2.0, hidden_noise: 0.327,
      unlabelled_weight: 1.36, smoothness: 0.184}
    self_training: {components: 54, threshold: 0.815, c: 2.01}
    triangle_gan: {lr: 0.00111, d_lr: 0.00222, g_lr: 0.00159, input_noise: 0.129, swap_noise: 0.164,
      hidden_noise: 0.134, generated: 0.241, consistency: 23.6, adversarial: 0.137}
  methods: [abc, adamatch, adgm, ali, bigan, boosting, catgan, ccvae, co_training, ct_gan,
    deep_co_training, deep_label_propagation, disentangled_vae, dual_student, enhanced_tgan,
    extra_trees, fast_swa, fixmatch, flexmatch, freematch, gmm_em, goodbad_gan, ict, improved_gan,
    infinite_vae, iomatch, label_propagation, ladder, logistic, m1, m1m2, m2, margin_gan,
    mean_teacher, meta_pseudo_labels, mixmatch, noisy_student, pi_model, poisson, pseudo_label,
    remixmatch, scarf, sdgm, self_training_trees, simclr_v2, simmatch, softmatch, structured_gan,
    supervised, temporal_ensembling, triple_gan, tsvm, uda, vat, vime]
