description: ADGM without its auxiliary variable, and TripleGAN without its game
methods: [adgm, triple_gan]
controls: [no_auxiliary, no_game]
datasets: mnist
labels: 100
seeds: 0-2
no_supervised: true
