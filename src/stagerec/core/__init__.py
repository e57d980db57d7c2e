"""Ids, ratings and events, sparse rows, parameters, threads and the member contract."""
