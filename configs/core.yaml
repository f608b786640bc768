description: Ten methods and the baselines on MNIST and Fashion-MNIST, with 20 to 1,000 labels
methods: [baseline, m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label, vat, fixmatch,
          poisson]
datasets: [mnist, fashion-mnist]
labels: [20, 100, 1000]
seeds: 0-9
