"""Files as people have them, read into canonical tables."""
