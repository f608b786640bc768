description: Every method that takes a graph, on the three citation graphs' public splits
methods: all
datasets: [cora, citeseer, pubmed]
seeds: 0-2
controls: [no_edges, no_consistency]
also:
- {methods: grand, datasets: [cora, citeseer, pubmed], seeds: 0-2, controls: no_unlabelled}
