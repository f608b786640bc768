"""Adding a plugin's row to the leaderboard: packing, reading and verifying a submission."""
