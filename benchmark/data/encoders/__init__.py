"""Pretrained models: frozen encoders, which give vectors once, and backbones to fine-tune."""
