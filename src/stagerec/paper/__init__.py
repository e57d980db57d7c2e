"""The combiners, the study and the figures of Lee, Sun, Kim and Lebanon (2012)."""
