description: Eleven methods on a frozen encoder's vectors of text, photos and sound; or give your own --datasets
methods: [baseline, m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label, vat, fixmatch,
          label_propagation, poisson]
datasets: banking77
labels: 154
seeds: 0-9
also:
# The same on three more datasets. The two paths are in the folder where the command runs.
- methods: [baseline, m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label, vat, fixmatch,
            label_propagation, poisson]
  datasets: ./ag-news-test.csv
  no_header: true
  label_column: 0
  text_column: [1, 2]
  labels: 40
  seeds: 0-9
- methods: [baseline, m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label, vat, fixmatch,
            label_propagation, poisson]
  datasets: ./eurosat-2k
  encoder: facebook/dinov2-small
  labels: 20
  seeds: 0-9
- methods: [baseline, m1, m2, m1m2, adgm, improved_gan, triple_gan, pseudo_label, vat, fixmatch,
            label_propagation, poisson]
  datasets: spoken-digits
  encoder: facebook/wav2vec2-base-960h
  labels: 20
  seeds: 0-9
# The leading methods, without unlabelled rows.
- {methods: [label_propagation, poisson, vat, m1], controls: no_unlabelled, seeds: 0-9,
   datasets: banking77, labels: 154}
- {methods: [label_propagation, poisson, vat, m1], controls: no_unlabelled, seeds: 0-9,
   datasets: ./ag-news-test.csv, labels: 40, no_header: true, label_column: 0, text_column: [1, 2]}
- {methods: [label_propagation, poisson, vat, m1], controls: no_unlabelled, seeds: 0-9,
   datasets: ./eurosat-2k, labels: 20, encoder: facebook/dinov2-small}
- {methods: [label_propagation, poisson, vat, m1], controls: no_unlabelled, seeds: 0-9,
   datasets: spoken-digits, labels: 20, encoder: facebook/wav2vec2-base-960h}
# Counts of words in place of a pretrained encoder.
- {methods: logistic, encoder: tfidf, no_supervised: true, seeds: 0-9,
   datasets: banking77, labels: 154}
- {methods: logistic, encoder: tfidf, no_supervised: true, seeds: 0-9,
   datasets: ./ag-news-test.csv, labels: 40, no_header: true, label_column: 0, text_column: [1, 2]}
