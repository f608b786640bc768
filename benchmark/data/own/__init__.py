"""Readers of users' tables, arrays and images."""
