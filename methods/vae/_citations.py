"""Fields of `Info` for a paper that several files implement."""

from methods.info import cite

KINGMA_2014 = cite(
    "Kingma, Diederik P.; Rezende, Danilo J.; Mohamed, Shakir; Welling, Max",
    "Semi-supervised Learning with Deep Generative Models",
    "NeurIPS",
    2014,
)
