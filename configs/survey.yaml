description: Every classifier on MNIST, with 100 labels on mlp and 20 on cnn
methods: all
datasets: mnist
labels: 100
backbone_labels: {cnn: 20}
seeds: 0-4
