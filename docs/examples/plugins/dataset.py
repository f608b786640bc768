"""A dataset: a function that gives a `Data`. Its runs are reused while its content is the same.

bench run --plugin dataset.py --datasets wine --methods baseline,vat --labels 30
"""

from sklearn.datasets import load_wine

import benchmark


@benchmark.register_dataset("wine")
def wine() -> benchmark.Data:
    return benchmark.Data(*load_wine(return_X_y=True))
