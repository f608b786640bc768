description: Seven methods from five families, all on the cnn backbone
methods: [m2, adgm, improved_gan, triple_gan, pseudo_label, vat, fixmatch]
backbone: cnn
datasets: mnist
labels: 100
seeds: 0-2
