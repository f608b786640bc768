description: Every method on MNIST and Fashion-MNIST from 20 to 1,000 labels (many core hours)
methods: all
datasets: [mnist, fashion-mnist]
labels: [20, 50, 100, 1000]
seeds: 0-2
