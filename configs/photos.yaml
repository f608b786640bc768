description: Eight methods on CIFAR-10 with 4,000 labels, on cnn6 at half a core hour a run
methods: [supervised, m2, adgm, improved_gan, triple_gan, pseudo_label, mean_teacher, fixmatch]
budget: standard
datasets: cifar10  # or --datasets svhn, or a folder of photos
own_augmentation: photos  # a folder is mirrored, as CIFAR-10 is and SVHN is not
labels: 4000
seeds: 0-2
controls: improved_gan.no_unlabelled
