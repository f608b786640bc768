"""Optimisers, schedules and base classes that several families share."""
