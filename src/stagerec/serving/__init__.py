"""Filters, top-N lists, and updates of a fitted model."""
