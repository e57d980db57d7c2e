"""Induced triangular features of ratings, and the spaces in which they are drawn."""
