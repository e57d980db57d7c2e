"""The checked data that users hand to a model: ids, ratings, logs and pairs."""
