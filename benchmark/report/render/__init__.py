"""Tables and plots in each format. Whatever a name holds, it stays text."""
