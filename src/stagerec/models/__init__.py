"""The model contract, top-N, and a file or folder for each member."""
