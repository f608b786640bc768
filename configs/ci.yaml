description: The accuracy gate, every method on mnist-5k for long enough that unlabelled rows help
methods: [supervised, m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label]
datasets: mnist-5k
labels: 100
seeds: 0
set:
  supervised.steps: 600
  m1: {m1_steps: 2000, steps: 600}
  m1m2: {m1_steps: 2000, steps: 1500}
  m2.steps: 2000
  adgm.steps: 2000
  improved_gan.steps: 3500
  triple_gan: {pretrain_steps: 500, steps: 300}
  pseudo_label.steps: 2000
