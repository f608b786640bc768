description: Twelve methods from five families on cnn, with only weak augmentation of labelled images
methods: [m2, adgm, improved_gan, triple_gan, ccgan, margin_gan, vat, mean_teacher, pi_model,
          deep_label_propagation, pseudo_label, noisy_student]
backbone: cnn
datasets: mnist
labels: 100
seeds: 0-2
set: {strong: 0}
also:
- methods: triple_gan
  datasets: [mnist, fashion-mnist]
  labels: [100, 1000]
  seeds: 0-2
  set: {strong: 0}
- methods: [triple_gan, margin_gan]
  controls: [no_game, no_fake_loss]
  datasets: mnist
  labels: 100
  seeds: 0-2
  set: {strong: 0}
- methods: triple_gan
  ablate: true
  datasets: mnist
  labels: 20
  seeds: 0-2
  set: {strong: 0}
  no_supervised: true
