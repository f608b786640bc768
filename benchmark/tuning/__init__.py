"""Equal effort for every method: `bench tune`."""
