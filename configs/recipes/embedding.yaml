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

- how: borrowed
  saw_test_set: false
  note: >-
    Each has its nearest tuned relative's values, untried. The methods that learn from random noise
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
  methods: [adgm, boosting, extra_trees, fixmatch, improved_gan, label_propagation, logistic,
    m1, m1m2, m2, poisson, pseudo_label, supervised, triple_gan, vat]
