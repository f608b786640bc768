# Values for one backbone, under every budget. A backbone with none takes those of the one that it
# is like. The methods' other `backbone_recipes` had few trials or none, and are sized for time.
searches:
- when: cnn
  how: by hand
  trials: the most
  datasets: [mnist, fashion-mnist]
  saw_test_set: false
  set:
    supervised: {dropout: 0.3, weight_decay: 0.03, decoupled: true}

- when: cnn
  how: bench tune
  trials: 6
  datasets: [mnist]
  labels: [20]
  seeds: [1000, 1001]
  scale: 0.2
  saw_test_set: false
  note: >-
    No trial replaced its recipe.
  methods: [supervised]

- when: cnn
  how: by hand
  trials: often 1 to 5
  datasets: [mnist]
  saw_test_set: true
  note: >-
    It was tuned only after a first attempt proved unsteady or poor on the test set, which is an
    advantage over the rest.
  set:
    improved_gan: {lr: 0.008, unlabelled_batch: 80, weight_decay: 0.1, labelled_batch: 16,
      input_noise: 0.1, hidden_noise: 0.6, unlabelled_weight: 6.0}

- when: cnn
  how: by hand
  trials: often 1 to 5
  datasets: [mnist]
  saw_test_set: false
  set:
    pseudo_label: {dropout: 0.3, steps: 4000, lr: 0.003, weight_decay: 0.0, unlabelled_batch: 96}

- when: cnn
  how: bench tune
  trials: 4
  datasets: [mnist]
  labels: [20]
  seeds: [1000, 1001]
  scale: 0.2
  saw_test_set: false
  note: >-
    The search started from FixMatch's recipe.
  set:
    abc: {lr: 0.0102, weight_decay: 0.00779, weight: 1.58, threshold: 0.753, balanced_weight: 1.71}
