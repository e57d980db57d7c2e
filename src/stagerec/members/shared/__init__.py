"""What several members, and the blends, have in common. Nothing here is a member."""
