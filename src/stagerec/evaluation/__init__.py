"""Metrics, protocols, the study of the paper and its figures."""
