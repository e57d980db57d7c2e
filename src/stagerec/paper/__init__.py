"""The combiners of Lee, Sun, Kim and Lebanon (2012), Table 1 and eq. 7."""
