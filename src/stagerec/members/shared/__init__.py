"""What several members, the blend and top-N share. Nothing here is a member."""
