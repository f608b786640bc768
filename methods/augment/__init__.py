"""Weak and strong augmentation, and mixing."""
