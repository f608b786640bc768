description: The generative methods, VAT, FixMatch and the graphs beside every baseline, on six tables
methods: [baseline, m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label, vat, fixmatch, label_propagation, poisson]
datasets: [adult, letter, magic, pendigits, satimage, spambase]
labels: 100
seeds: 0-2
