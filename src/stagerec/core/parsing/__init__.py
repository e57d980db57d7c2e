"""What columns and cells mean, in a file or a frame: their roles, numbers and times."""
