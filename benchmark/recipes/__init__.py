"""From a method and what it runs on to its settings."""
