"""Clustering that pairs or labelled seeds supervise."""
