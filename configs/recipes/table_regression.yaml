# Values for quick in regression on tables, over those of vector.yaml.
searches:
- how: bench tune
  trials: 12
  datasets: [protein, skillcraft]
  labels: [200]
  seeds: [1000, 1001]
  dev_labels: 3925
  saw_test_set: false
  note: >-
    The best trial is the recipe. The trials started from a few settings that were tried on the dev
    splits of all four tables, most of them for ssdkl.
  set:
    supervised: {swap_noise: 0.0415, input_noise: 0.364, weight_decay: 0.059, lr: 0.00811}
    boosting: {rate: 0.0343, leaves: 7}
    extra_trees: {features: 1.2}
    mean_teacher: {steps: 1000, norm: none, swap_noise: 0.035, input_noise: 0.109,
      hidden_noise: 0.0, weight_decay: 0.067, decoupled: false, labelled_batch: 64,
      unlabelled_batch: 64, lr: 0.00407, weight: 1.07}
    pi_model: {steps: 1000, norm: none, swap_noise: 0.0737, input_noise: 0.107, hidden_noise: 0.0,
      weight_decay: 0.0118, decoupled: false, labelled_batch: 64, unlabelled_batch: 64, lr: 0.00267,
      weight: 0.764}
    vat: {norm: none, swap_noise: 0.0555, input_noise: 0.275, hidden_noise: 0.0,
      weight_decay: 0.0513, decoupled: false, labelled_batch: 64, unlabelled_batch: 64,
      epsilon: 0.395, lr: 0.00362, weight: 0.629}
    ssdkl: {weight_decay: 0.24, lr: 0.00107, kernel_lr: 0.00091, first_length: 11.3, alpha: 13.4}
    rankup: {weight_decay: 0.081, lr: 0.001, input_noise: 0.346, rank_weight: 1.96, weight: 0.625,
      threshold: 0.738, strong_swap: 0.187}
    coreg: {neighbours: 12}
