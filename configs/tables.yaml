description: Fourteen methods and the baselines on six tables, and every classifier on three
methods: [baseline, m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label, vat, fixmatch,
          label_propagation, poisson, scarf, vime, self_training_trees]
datasets: [adult, letter, magic, pendigits, satimage, spambase]
labels: 100
seeds: 0-9
also:
- methods: [improved_gan, vat, fixmatch, scarf, vime, self_training_trees]
  controls: [no_unlabelled, no_consistency]
  datasets: [adult, letter, magic, pendigits, satimage, spambase]
  labels: 100
  seeds: 0-9
# The survey, on the three tables that the search did not use.
- methods: all
  datasets: [letter, magic, satimage]
  labels: 100
  seeds: 0-4
# The effort behind each row. The values that were found are in recipes/vector.yaml.
tuned:
- {method: logistic, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: supervised, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: boosting, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: extra_trees, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: m1, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: m2, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: m1m2, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: adgm, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: improved_gan, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: triple_gan, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: pseudo_label, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: vat, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: fixmatch, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: label_propagation, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: poisson, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: scarf, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: vime, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: self_training_trees, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: sdgm, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: disentangled_vae, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: infinite_vae, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: ccvae, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: catgan, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: ali, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: augmented_bigan, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: bigan, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: goodbad_gan, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: structured_gan, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: triangle_gan, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: ct_gan, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: localized_gan, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: enhanced_tgan, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: margin_gan, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: ladder, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: mean_teacher, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: pi_model, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: temporal_ensembling, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: dual_student, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: fast_swa, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: uda, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: deep_label_propagation, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: entropy_min, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: deep_co_training, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: noisy_student, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: simclr_v2, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: meta_pseudo_labels, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: ict, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: mixmatch, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: remixmatch, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: abc, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: flexmatch, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: adamatch, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: simmatch, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: freematch, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: iomatch, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: softmatch, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: self_training, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: co_training, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: tsvm, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: gmm_em, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
