description: M1 and M1+M2 with 48 latent dimensions, whatever the number of labels
methods: [m1, m1m2]
datasets: fashion-mnist
labels: 1000
seeds: 0-2
set:
  m1: {m1_z: 48, m1_kl_weight: 0.1, landmarks: 2000}
  m1m2: {m1_z: 48, m1_kl_weight: 0.1, alpha: 8}
