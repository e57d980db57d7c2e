"""Members that predict ratings."""
