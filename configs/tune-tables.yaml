description: The search for every classifier's recipe on tables, for bench tune --update
methods: all
datasets: [adult, pendigits, spambase]  # letter, magic and satimage are held out
labels: 100
split: dev
seeds: 1000-1001
