"""Backbones, layers and models that several families share."""
