"""Loading users' code, and sending it to workers."""
