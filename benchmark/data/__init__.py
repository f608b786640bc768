"""Datasets and their splits. Nothing here imports torch until it has to download."""
