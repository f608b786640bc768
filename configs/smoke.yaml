description: Every method for a few seconds each, with no download, to try the plumbing
methods: all
datasets: digits
labels: 100
budget: smoke
