"""The model file, and the migration of older ones."""
