description: The tuned methods beside every baseline, on six tables
methods: [baseline, m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label, vat, fixmatch,
          label_propagation, poisson, scarf, vime, self_training_trees]
datasets: [adult, letter, magic, pendigits, satimage, spambase]
labels: 100
seeds: 0-2
also:
- methods: [improved_gan, vat, fixmatch, scarf, vime, self_training_trees]
  controls: [no_unlabelled, no_consistency]
  datasets: [adult, letter, magic, pendigits, satimage, spambase]
  labels: 100
  seeds: 0-2
# Where no settings are given, the best trial is the method's recipe for vectors.
tuned:
- {method: logistic, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374, settings: {c: 0.886}}
- {method: supervised, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374}
- {method: boosting, backbone: mlp, trials: 6, budget: quick, scale: 1, datasets: [adult, pendigits, spambase], dev_labels: 4374, settings: {leaves: 5, rate: 0.028}}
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
