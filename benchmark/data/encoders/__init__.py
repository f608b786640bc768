"""Frozen encoders, which turn text, images and sound into vectors once."""
