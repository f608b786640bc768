description: Six methods, each without the part that defines it
methods: [adgm, triple_gan, vat, goodbad_gan, margin_gan, localized_gan]
controls: [no_auxiliary, no_game, random_direction, no_complement, no_fake_loss, no_smoothness]
datasets: mnist
labels: 100
seeds: 0-2
no_supervised: true
