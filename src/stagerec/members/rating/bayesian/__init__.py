"""Bayesian matrix factorization: the model, its Gibbs chain and its priors."""
