"""Records sorted into cells, and the comparisons between those."""
