"""Methods that spread labels over a graph of nearest neighbours, one file per paper."""
