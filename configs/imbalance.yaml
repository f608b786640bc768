description: Each family, with ever longer tails of classes
methods: [m2, improved_gan, vat, label_propagation, pseudo_label, fixmatch, abc]
datasets: pendigits
labels: 500
imbalance: [1, 10, 100]
unlabelled_rows: 1400
seeds: 0-2
also:  # the controls, at the worst severity
- methods: [m2, improved_gan, vat, label_propagation, pseudo_label, fixmatch, abc]
  controls: no_unlabelled
  datasets: pendigits
  labels: 500
  imbalance: 100
  unlabelled_rows: 1400
  seeds: 0-2
