"""The stagewise search, its losses, spaces and hold-outs, and the blends built on it."""
