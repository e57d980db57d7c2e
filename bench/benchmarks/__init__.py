"""The asv suite: time and peak memory on generated ratings, small and large."""
