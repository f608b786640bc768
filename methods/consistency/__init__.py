"""Consistency regularisation, one file per paper."""
