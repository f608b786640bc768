"""Methods that learn on a graph, given or of nearest neighbours, one file per paper."""
