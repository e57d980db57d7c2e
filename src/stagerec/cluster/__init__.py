"""Logs that no one machine holds, as Dask frames. Only this package imports Dask."""
