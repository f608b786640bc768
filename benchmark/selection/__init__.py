"""From a file to a model: `bench select`."""
