"""How fast the methods and the runner are. results/reference/measurements.md has figures."""
