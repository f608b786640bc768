"""What each table holds: its rows, and what its caption says."""
