"""Models that learn from the labels alone."""
