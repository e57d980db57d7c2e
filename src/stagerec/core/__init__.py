"""What models work on: the schema, coded events, sparse rows and the member contract."""
