"""The blend of rating members: its held-out rows, its weights and its intervals."""
