description: Constrained clustering of MNIST with 6,000 pairs
task: clustering
methods: [kmeans, cop_kmeans, pck_means, dcc, dc_gmm]
datasets: mnist
constraints: 6000
seeds: 0-2
controls: [no_constraints, kmeans_start]
