"""What every model offers: fitting, lists and their reasons, updates and files."""
