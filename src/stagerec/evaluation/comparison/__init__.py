"""`compare`: several models on one split, with intervals, a verdict and a report."""
