description: Each family, with ever more unlabelled rows of unknown classes
methods: [m2, improved_gan, vat, label_propagation, pseudo_label, fixmatch, iomatch]
datasets: pendigits
labels: 60
mismatch: [0, 0.5, 1]
seeds: 0-2
