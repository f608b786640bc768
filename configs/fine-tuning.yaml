description: FixMatch and the baseline on a pretrained ResNet-18, sized for a CPU
methods: fixmatch
backbone: timm/resnet18.a1_in1k
datasets: eurosat
augmentation: photos  # for an image folder, given with --datasets
labels: 20
seeds: 0-2
