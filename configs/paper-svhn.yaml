description: SVHN with 1,000 labels on WRN-28-2, at the paper budget (for a GPU)
methods: [pseudo_label, pi_model, mean_teacher, vat, mixmatch, fixmatch, improved_gan, triple_gan]
backbone: wrn
datasets: svhn
labels: 1000
seeds: 0-2
budget: paper
