description: Every regressor on four tables, with 100 and 300 labels
methods: all
datasets: [abalone, parkinsons, protein, skillcraft]
labels: [100, 300]
seeds: 0-2
controls: no_unlabelled
# From bench tune with 200 labels and seeds 1000-1001. Each best trial is the method's recipe.
tuned:
  - {method: supervised, backbone: mlp, trials: 12, budget: quick, datasets: [protein, skillcraft], dev_labels: 3925}
  - {method: pi_model, backbone: mlp, trials: 12, budget: quick, datasets: [protein, skillcraft], dev_labels: 3925}
  - {method: mean_teacher, backbone: mlp, trials: 12, budget: quick, datasets: [protein, skillcraft], dev_labels: 3925}
  - {method: vat, backbone: mlp, trials: 12, budget: quick, datasets: [protein, skillcraft], dev_labels: 3925}
  - {method: rankup, backbone: mlp, trials: 12, budget: quick, datasets: [protein, skillcraft], dev_labels: 3925}
  - {method: coreg, backbone: mlp, trials: 12, budget: quick, datasets: [protein, skillcraft], dev_labels: 3925}
  - {method: extra_trees, backbone: mlp, trials: 12, budget: quick, datasets: [protein, skillcraft], dev_labels: 3925}
  - {method: boosting, backbone: mlp, trials: 12, budget: quick, datasets: [protein, skillcraft], dev_labels: 3925}
  - {method: ssdkl, backbone: mlp, trials: 12, budget: quick, datasets: [protein, skillcraft], dev_labels: 3925}
