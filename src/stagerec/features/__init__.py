"""Encoders that turn attributes of users and items into numbers."""
