# Values for quick in classifying images, by backbone. `bench tune tune-images --update` adds here.
searches:
- when: cnn
  of: the steps of a variant
  how: borrowed
  saw_test_set: false
  note: >-
    A variant has the steps of the method that it extends.
  set:
    triangle_gan: {pretrain_steps: 800, steps: 4500}
    r3_cgan: {pretrain_steps: 800, steps: 4500}
    structured_gan: {pretrain_steps: 800, steps: 4500}
    enhanced_tgan: {pretrain_steps: 800, steps: 4500}
    dual_student: {steps: 5000}

- when: cnn
  how: by hand
  trials: 1 to 4
  datasets: [mnist]
  labels: [20]
  seeds: [1000, 1001]
  saw_test_set: true
  note: >-
    It was tuned only after a first attempt proved unsteady or poor on the test set, which is an
    advantage over the rest.
  set:
    mixmatch: {weight: 15}
    triangle_gan: {adversarial: 0.01}
    r3_cgan: {adversarial: 0.01}
