# Values for a pretrained backbone, over those for cnn. They are sized for ResNet-18 on a CPU.
searches:
- how: by hand
  trials: 2
  datasets: [eurosat-2k]
  saw_test_set: false
  note: >-
    Higher learning rates harmed it.
  set:
    supervised: {steps: 100, labelled_batch: 16, dropout: 0.0, operations: 2, geometry: 1.0}

- how: by hand
  trials: 3
  datasets: [eurosat-2k]
  saw_test_set: false
  note: >-
    Higher learning rates harmed it.
  set:
    fixmatch: {steps: 300, labelled_batch: 8, unlabelled_batch: 16, weight: 1.0,
      backbone_lr: 0.0002, lr: 0.003, weak_targets: true, geometry: 0.5, average: 0.1,
      threshold: 0.8, weight_decay: 0.03}

- how: borrowed
  saw_test_set: false
  note: >-
    They have FixMatch's values, untried.
  set:
    flexmatch: {steps: 300, labelled_batch: 8, unlabelled_batch: 16, weight: 1.0,
      backbone_lr: 0.0002, lr: 0.003, weak_targets: true, geometry: 0.5, average: 0.1,
      threshold: 0.8}
    freematch: {steps: 300, labelled_batch: 8, unlabelled_batch: 16, weight: 1.0,
      backbone_lr: 0.0002, lr: 0.003, weak_targets: true, geometry: 0.5, average: 0.1}
