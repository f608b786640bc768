"""One run: building its method, the training loop, checkpoints and weights."""
