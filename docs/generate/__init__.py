"""Writes the docs' tables, lists and plots from records and docstrings: python -m docs.generate"""
