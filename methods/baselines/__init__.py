"""Models of the labels alone that are no network. `supervised` is the one that is."""
