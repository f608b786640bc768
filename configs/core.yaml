description: The core methods and FixMatch on MNIST and Fashion-MNIST with 100 and 1,000 labels
methods: [supervised, m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label, fixmatch]
datasets: [mnist, fashion-mnist]
labels: [100, 1000]
seeds: 0-2
