description: Every method on MNIST with 100 labels
methods: all
datasets: mnist
labels: 100
seeds: 0-2
