"""Reading ratings, feature tables and pairs from files."""
