description: The tuned methods beside every baseline, on six tables
methods: [baseline, m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label, vat, fixmatch,
          label_propagation, poisson, scarf, vime, self_training_trees]
datasets: [adult, letter, magic, pendigits, satimage, spambase]
labels: 100
seeds: 0-2
# Where no settings are given, the best trial is the method's recipe for vectors.
tuned:
  - &effort {method: supervised, backbone: mlp, trials: 6, budget: quick, scale: 1,
             datasets: [adult, pendigits, spambase], dev_labels: 4374}
  - {<<: *effort, method: logistic, settings: {c: 0.886}}
  - {<<: *effort, method: boosting, settings: {leaves: 5, rate: 0.028}}
  - {<<: *effort, method: extra_trees}
  - {<<: *effort, method: m1}
  - {<<: *effort, method: m2}
  - {<<: *effort, method: m1m2}
  - {<<: *effort, method: adgm}
  - {<<: *effort, method: improved_gan}
  - {<<: *effort, method: triple_gan}
  - {<<: *effort, method: pseudo_label}
  - {<<: *effort, method: vat}
  - {<<: *effort, method: fixmatch}
  - {<<: *effort, method: label_propagation}
  - {<<: *effort, method: poisson}
  - {<<: *effort, method: scarf}
  - {<<: *effort, method: vime}
  - {<<: *effort, method: self_training_trees}
