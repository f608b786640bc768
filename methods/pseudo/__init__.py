"""Pseudo-labelling methods, one file per paper."""
