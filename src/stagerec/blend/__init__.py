"""Held-out predictions, feature spaces and the combiners that weight members."""
