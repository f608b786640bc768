description: M1+M2, ADGM, ImprovedGAN and TripleGAN for ten times the steps of quick
methods: [m1m2, adgm, improved_gan, triple_gan]
datasets: mnist
labels: 100
scale: 10
no_supervised: true
