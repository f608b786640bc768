description: M1, M2 and M1+M2 at the label budgets of their paper's MNIST table
methods: [m1, m2, m1m2]
datasets: mnist
labels: [100, 600, 1000, 3000]
seeds: 0-2
