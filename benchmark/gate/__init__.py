"""`bench check`: retrain a suite and compare it with a committed baseline."""
