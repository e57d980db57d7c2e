"""Hybrid factorization: side features, ranking losses and the bundle method."""
