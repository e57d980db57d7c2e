"""Ratings, ids, feature tables, files and splits. All input is validated here."""
