description: The graph methods on MNIST's own unlabelled rows, as their papers score them
methods: [poisson, label_propagation]
datasets: mnist
labels: 20
seeds: 0-2
score: unlabelled
