"""Variational autoencoders, one file per paper's model."""
