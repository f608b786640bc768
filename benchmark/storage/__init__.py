"""Stored results: records, their folders and packs, and migrations."""
