"""How fast the methods and the runner are. docs/speed.md has the figures."""
