description: Each family, with ever more unlabelled rows
methods: [m2, improved_gan, vat, label_propagation, pseudo_label, fixmatch]
datasets: pendigits
labels: 100
unlabelled_rows: [50, 500, 5000]
seeds: 0-2
