"""The blend of ranking members: a shortlist, a listwise loss and induced weights."""
