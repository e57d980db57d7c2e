"""The experiments of Lee, Sun, Kim and Lebanon (2012), on any ratings."""
