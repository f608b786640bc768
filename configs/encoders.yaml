description: Seven methods on a frozen encoder's vectors; give --datasets and --labels for other data
methods: [logistic, supervised, m2, improved_gan, pseudo_label, vat, fixmatch, label_propagation, poisson]
datasets: banking77
labels: 154
seeds: 0-2
