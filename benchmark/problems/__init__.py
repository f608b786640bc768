"""How each kind of problem is scored. Nothing here imports torch."""
