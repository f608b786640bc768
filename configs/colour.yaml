description: Three families on CIFAR-10 with 4,000 labels, all on the cnn backbone
methods: [m2, improved_gan, fixmatch]
backbone: cnn
datasets: cifar10
augmentation: photos  # for a copy as an image folder, given with --datasets
labels: 4000
