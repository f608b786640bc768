"""From a suite to records: the grid, the training loop, the store and the engine."""
