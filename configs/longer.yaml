description: M1+M2 and ImprovedGAN for ten times the steps of quick
methods: [m1m2, improved_gan]
datasets: mnist
labels: 100
scale: 10
no_supervised: true
