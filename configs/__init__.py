"""The shipped suites and published figures, installed as `benchmark.configs`."""
