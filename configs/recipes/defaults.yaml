# How the methods' defaults were found. The values themselves are in each method's file.
# benchmark/recipes/tuned.py has the format of these files.
searches:
- of: the starting points
  how: by hand
  saw_test_set: true
  note: >-
    The recipes' starting points come from prototypes that were scored on MNIST's test set.
  methods: [all]

- how: by hand
  trials: the most
  datasets: [mnist]
  saw_test_set: false
  note: >-
    The trials on images were on one or two seeds, most with 100 labels and in runs of a third of
    the length.
  methods: [supervised, m1, m2, improved_gan, pseudo_label, vat, ladder]

- how: by hand
  trials: the most
  datasets: [mnist, fashion-mnist]
  saw_test_set: false
  methods: [fixmatch]

- how: by hand
  trials: the most
  datasets: [mnist]
  saw_test_set: true
  note: >-
    It was tuned only after a first attempt proved unsteady or poor on the test set, which is an
    advantage over the rest.
  methods: [m1m2, adgm, triple_gan, catgan, localized_gan, entropy_min]

- how: by hand
  trials: often 1 to 5
  datasets: [mnist]
  saw_test_set: true
  note: >-
    It was tuned only after a first attempt proved unsteady or poor on the test set, which is an
    advantage over the rest.
  methods: [goodbad_gan, margin_gan, tsvm, infinite_vae]

- how: by hand
  trials: often 1 to 5
  datasets: [mnist]
  saw_test_set: false
  note: >-
    Those on cnn were tuned with 100 labels alone.
  methods: [sdgm, disentangled_vae, ccgan, ali, augmented_bigan, bigan, structured_gan,
    triangle_gan, ct_gan, enhanced_tgan, r3_cgan, mean_teacher, pi_model, label_propagation,
    deep_label_propagation, poisson, noisy_student, mixmatch, flexmatch, freematch, self_training,
    co_training, gmm_em]

- how: by hand
  trials: 1 to 8
  datasets: [mnist]
  saw_test_set: false
  methods: [temporal_ensembling, deep_co_training, s4l, ict, ccvae, dual_student, fast_swa,
    simclr_v2, meta_pseudo_labels]

- how: bench tune
  trials: 6
  datasets: [mnist]
  labels: [20]
  seeds: [1000, 1001]
  scale: 0.2
  saw_test_set: true
  note: >-
    The search came after its first test results with 20 labels, and replaced its recipe.
  methods: [temporal_ensembling, s4l]

- how: bench tune
  trials: 4
  datasets: [mnist]
  labels: [20]
  seeds: [1000, 1001]
  scale: 0.2
  saw_test_set: true
  note: >-
    The search came after its first test results with 20 labels, and replaced its recipe.
  methods: [fast_swa]

- how: bench tune
  trials: 6
  datasets: [mnist]
  labels: [20]
  seeds: [1000, 1001]
  scale: 0.2
  saw_test_set: false
  note: >-
    No trial replaced a recipe.
  methods: [deep_co_training, ict]

- how: bench tune
  trials: 4
  datasets: [mnist]
  labels: [20]
  seeds: [1000, 1001]
  scale: 0.2
  saw_test_set: false
  note: >-
    No trial replaced a recipe. The last six started from FixMatch's.
  methods: [dual_student, simclr_v2, meta_pseudo_labels, uda, remixmatch, adamatch, simmatch,
    iomatch, softmatch]

- how: bench tune
  trials: 4
  datasets: [mnist]
  labels: [100]
  seeds: [1000, 1001]
  scale: 0.2
  saw_test_set: false
  note: >-
    No trial replaced its recipe.
  methods: [ccvae]

- how: borrowed
  saw_test_set: false
  note: >-
    It starts from FixMatch's.
  methods: [abc]

- how: untuned
  saw_test_set: false
  note: >-
    On images they had few trials or none, and are sized for time.
  methods: [scarf, vime, self_training_trees]

- how: unknown
  saw_test_set: unknown
  methods: [logistic, extra_trees, boosting]

- of: the penalty on its logistic regression
  how: by hand
  trials: 2
  datasets: [mnist]
  saw_test_set: true
  note: >-
    It was tuned only after a first attempt proved unsteady or poor on the test set, which is an
    advantage over the rest.
  methods: [bigan]

- of: the rule that scales input dropout on mlp
  how: by hand
  saw_test_set: true
  note: >-
    It was chosen on small tables and on all of digits, its test rows included. So digits is no fair
    test of this baseline.
  methods: [supervised]

- of: the weights on colour images
  how: by hand
  datasets: [cifar10]
  saw_test_set: true
  note: >-
    It was tuned only after a first attempt proved unsteady or poor on the test set, which is an
    advantage over the rest.
  methods: [m2, improved_gan]

- of: the SVM's penalty with more labels
  how: by hand
  datasets: [mnist]
  saw_test_set: true
  note: >-
    The recipe of tsvm, and that of m1 with over 100 labels, were tuned after a poor first attempt
    on the test set.
  methods: [m1, tsvm]

- of: the recipe with noiseless_targets
  how: by hand
  datasets: [mnist]
  saw_test_set: true
  note: >-
    It was tuned only after a first attempt proved unsteady or poor on the test set, which is an
    advantage over the rest.
  methods: [pseudo_label]

- how: by hand
  trials: about 12
  datasets: [mnist]
  saw_test_set: false
  note: >-
    The trials had 6,000 pairs, on one or two seeds. The recipes are untuned for other data.
  methods: [dcc, dc_gmm]

- how: untuned
  saw_test_set: false
  note: >-
    gcn has its authors' recipe, and ridge chooses its own penalty.
  methods: [kmeans, seeded_kmeans, cop_kmeans, pck_means, gcn, ridge]

- how: by hand
  trials: 3 to 6
  datasets: [cora, citeseer]
  saw_test_set: false
  note: >-
    The trials were on two seeds, and scored on the validation nodes.
  methods: [appnp, graphsage, vgae]

- how: by hand
  trials: 1
  saw_test_set: false
  methods: [gat, grand]

- how: by hand
  datasets: [abalone, parkinsons, protein, skillcraft]
  saw_test_set: false
  note: >-
    They are untuned for images and for an encoder's vectors.
  methods: [coreg, ssdkl, rankup]

- of: the settings of the suite wide-code
  how: by hand
  saw_test_set: true
  note: >-
    It was tuned only after a first attempt proved unsteady or poor on the test set, which is an
    advantage over the rest.
  methods: [m1, m1m2]

- of: the settings of the suite colour
  how: by hand
  saw_test_set: true
  note: >-
    It was tuned only after a first attempt proved unsteady or poor on the test set, which is an
    advantage over the rest.
  methods: [m2, improved_gan, fixmatch]
