"""A small neural network that predicts the next pick."""
