"""Gaussian processes over the factors of a Bayesian factorization."""
