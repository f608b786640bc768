description: Three families on CIFAR-10 with 4,000 labels, all on the cnn backbone
methods: [m2, improved_gan, fixmatch]
backbone: cnn
datasets: cifar10
augmentation: photos  # for a copy as an image folder, given with --datasets
labels: 4000
set:  # from the dev split: the recipes' labelled batches and noise are sized for 100 labels
  m2: {labelled_batch: 64, unlabelled_batch: 48}
  fixmatch: {labelled_batch: 64, unlabelled_batch: 48}
  improved_gan:
    {labelled_batch: 64, unlabelled_batch: 32, fake_batch: 32, input_noise: 0, hidden_noise: 0, lr: 0.003}
