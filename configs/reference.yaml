description: The committed results, eight methods on MNIST with 100 labels and three seeds
methods: [supervised, m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label]
datasets: mnist
labels: 100
seeds: 0-2
