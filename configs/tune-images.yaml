description: The search for every classifier's recipe on images, for bench tune --update
methods: all
datasets: [mnist, fashion-mnist]
labels: 100
backbone_labels: {cnn: 20}
split: dev
seeds: 1000
