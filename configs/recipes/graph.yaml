# Values on a graph's nodes, for the methods that take other data too.
searches:
- how: by hand
  trials: 3 to 6
  datasets: [cora, citeseer]
  saw_test_set: false
  note: >-
    The trials were on two seeds, and scored on the validation nodes.
  set:
    supervised: {steps: 200, widths: [64], input_noise: 0.0, input_dropout: 0.5, dropout: 0.5,
      lr: 0.01, weight_decay: 0.002}

- of: the iterations on a graph
  how: by hand
  trials: 4
  datasets: [cora, citeseer, pubmed]
  saw_test_set: false
  methods: [poisson]
