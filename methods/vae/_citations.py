"""Fields of `Info` for a paper that several files implement."""

from typing import Any

KINGMA_2014: dict[str, Any] = {
    "year": 2014,
    "citation": "Kingma, Rezende, Mohamed and Welling. "
    "Semi-supervised Learning with Deep Generative Models. NeurIPS 2014.",
    "bibtex": """@inproceedings{kingma2014semi,
  title = {Semi-supervised Learning with Deep Generative Models},
  author = {Kingma, Diederik P. and Rezende, Danilo J. and Mohamed, Shakir and Welling, Max},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2014}
}""",
}
