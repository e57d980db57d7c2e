"""The models that a blend combines. Each is also a model in its own right."""
