description: M2 and ADGM against the baseline on MNIST with 100 labels
methods: [m2, adgm]
labels: 100
