"""The request: one validated suite, from flags, YAML or Python."""
