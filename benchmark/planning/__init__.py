"""From a suite to runs: the grid, its datasets and each run's identity."""
