"""Writes the docs' tables and plots from the reference records: python -m docs.generate"""
