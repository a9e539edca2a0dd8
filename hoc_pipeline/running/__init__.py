"""Making stale outputs, here and on Dask workers."""
