"""Splits, metrics and protocols."""
