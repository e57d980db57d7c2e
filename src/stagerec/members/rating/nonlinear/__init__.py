"""Non-linear matrix factorization: the model, and the learning of its item vectors."""
