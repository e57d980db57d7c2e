"""The model contract and one file per member."""
