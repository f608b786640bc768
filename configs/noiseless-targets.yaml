description: A variant of Pseudo-Label whose labels come from a pass without noise
methods: pseudo_label
datasets: mnist
labels: 100
seeds: 0-2
set:  # with the learning rate and weight decay that suit it on the dev split
  pseudo_label: {noiseless_targets: true, lr: 0.003, weight_decay: 0}
