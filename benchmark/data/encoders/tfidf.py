"""TF-IDF, the encoder of text that needs no download.

It counts the commonest words that are in two or more training texts, labelled or not. It finds
words by spaces and punctuation, so it is of no use for Chinese or Japanese.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmark.errors import InputError

NAME = "tfidf"
MAX_WORDS = 2000
WORD = r"[\w\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0dff]{2,}"  # with their vowel signs


def _vectoriser(**options: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(token_pattern=WORD, sublinear_tf=True, dtype=np.float32, **options)


def fit(texts: Sequence[str]) -> dict[str, float]:
    """The commonest words that are in two or more texts, each with its inverse frequency."""
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(token_pattern=WORD, min_df=2)
    try:
        counts = counter.fit_transform(texts).sum(0).A1
    except ValueError:
        raise InputError(
            "no word is in two of these texts, so tfidf has nothing to count. Check "
            "--text-column, or give a pretrained --encoder."
        ) from None

    # Ties go by the alphabet. Under `max_features` they would go by the processor's kind of sort.
    commonest = np.sort(np.argsort(-counts, kind="stable")[:MAX_WORDS])
    words = counter.get_feature_names_out()[commonest].tolist()
    return dict(zip(words, _vectoriser(vocabulary=words).fit(texts).idf_.tolist(), strict=True))


def vectors(vocabulary: dict[str, float], texts: Sequence[str]) -> np.ndarray:
    vectoriser = _vectoriser(vocabulary=list(vocabulary))
    vectoriser.idf_ = np.array(list(vocabulary.values()), np.float32)
    return vectoriser.transform(texts).toarray()
