"""Methods made for a measured target. Some in other folders take one too."""
