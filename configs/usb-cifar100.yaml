# This follows USB (Wang et al., 2022), and has not been run. It departs from USB in these ways:
# - The last step is scored, where USB reports the best.
# - The backbone is ViT-S/16 at 224 pixels. USB's ViT-S/2 at 32 is published only as a pickle.
# - The learning rate falls in a line, where USB's follows a cosine. Biases have weight decay too.
# - FlexMatch and FreeMatch take FixMatch's rates.
description: USB's protocol for CIFAR-100, on a pretrained ViT-S (for a GPU)
methods: [fixmatch, flexmatch, freematch]
backbone: timm/vit_small_patch16_224.augreg_in1k
datasets: cifar100
labels: [200, 400]
seeds: 0-2
budget: paper
set:  # from USB's config/usb_cv/fixmatch
  lr: 0.0005
  backbone_lr: 0.00025  # the head's rate, decayed once
  layer_decay: 0.5
  min_side: 224
  steps: 204800
  labelled_batch: 8
  unlabelled_batch: 8
  optimiser: adam
  weight_decay: 0.0005
  decoupled: true
  warmup: 0.025
  decay: 0.975
  final_lr: 0.2
  average: 0
  operations: 3
