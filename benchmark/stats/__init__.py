"""Statistics on plain arrays. Nothing here imports the rest of semibench."""
