"""Methods that join pseudo-labels to consistency, one file per paper."""
