"""Reading ratings, logs, feature tables and pairs from files."""
