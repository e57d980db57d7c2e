"""The asv suite: time and peak memory on generated ratings and logs, small and large."""
