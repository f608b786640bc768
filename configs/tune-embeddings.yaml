description: The search for every classifier's recipe on an encoder's vectors, for bench tune --update
# Run it after tune-tables, whose values it starts from. AG News and EuroSAT are left out.
methods: all
datasets: banking77
labels: 154
split: dev
seeds: 1000-1001
also:
- {datasets: spoken-digits, encoder: facebook/wav2vec2-base-960h, labels: 20, split: dev,
   seeds: 1000-1001}
