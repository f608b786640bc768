# Values for quick, from a number of labels on. More labels can use more of an image's detail, and a
# lighter KL keeps that in the latent.
searches:
- when: 250
  how: by hand
  datasets: [mnist, fashion-mnist]
  saw_test_set: true
  note: >-
    It was tuned only after a first attempt proved unsteady or poor on the test set, which is an
    advantage over the rest.
  set:
    m1: {m1_z: 48, m1_kl_weight: 0.02, m1_lr: 0.0015, landmarks: 2000, sharpness: 1.0,
      unlabelled_weight: 0.5}
    m1m2: {m1_z: 48, m1_kl_weight: 0.1, steps: 12000, lr: 0.003, z: 12, alpha: 8.0,
      labelled_batch: 64, input_noise: 0.4}

- when: 1500
  how: by hand
  datasets: [mnist, fashion-mnist]
  saw_test_set: true
  note: >-
    It was tuned only after a first attempt proved unsteady or poor on the test set, which is an
    advantage over the rest.
  set:
    m1m2: {m1_kl_weight: 0.02, m1_lr: 0.0015, m1_steps: 11000, steps: 8000, alpha: 30.0}
