description: CIFAR-10 with 4,000 labels on WRN-28-2, at the paper budget (for a GPU)
methods: [pseudo_label, pi_model, mean_teacher, vat, mixmatch, fixmatch, improved_gan, triple_gan]
backbone: wrn
datasets: cifar10
labels: 4000
seeds: 0-2
budget: paper
