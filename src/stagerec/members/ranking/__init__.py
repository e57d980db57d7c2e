"""Members that score items for a list."""
