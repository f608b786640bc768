description: M1 and M1+M2 with a latent space and a kernel sized for Fashion-MNIST and for thousands of labels
methods: [m1, m1m2]
datasets: fashion-mnist
labels: 1000
seeds: 0-2
set:  # from the dev split: the recipes' 20 dimensions and 600 landmarks suit 100 labelled digits
  m1: {m1_z: 48, m1_kl_weight: 0.1, landmarks: 2000}
  m1m2: {m1_z: 48, m1_kl_weight: 0.1, alpha: 8}
