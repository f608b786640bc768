description: Each family, with ever more unlabelled rows
methods: [m2, improved_gan, vat, label_propagation, pseudo_label, fixmatch]
datasets: pendigits
labels: 100
unlabelled_rows: [50, 500, 5000]
seeds: 0-2
also:  # the controls, at the worst severity
- methods: [m2, improved_gan, vat, label_propagation, pseudo_label, fixmatch]
  controls: no_unlabelled
  datasets: pendigits
  labels: 100
  unlabelled_rows: 50
  seeds: 0-2
# The baseline's recipe for tables underfits this one, and would flatter every method.
tuned:
- {method: supervised, backbone: mlp, trials: 12, budget: quick, scale: 1, datasets: [pendigits], dev_labels: 750, settings: {weight_decay: 0.00377, lr: 0.00803, input_noise: 0.689, swap_noise: 0.0509}}
