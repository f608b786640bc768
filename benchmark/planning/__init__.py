"""From a suite to runs: the grid, recipes, plugins and each run's identity."""
