description: Clustering of MNIST, guided by 6,000 pairs or by 100 labels
task: clustering
methods: [kmeans, cop_kmeans, pck_means, dcc, dc_gmm]
datasets: mnist
constraints: 6000
seeds: 0-2
controls: [no_constraints, kmeans_start]
also:
- task: clustering
  methods: [kmeans, seeded_kmeans]
  datasets: mnist
  labels: 100
  seeds: 0-9
  controls: [no_seeds]
