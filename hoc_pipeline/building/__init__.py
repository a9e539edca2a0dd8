"""Making stale outputs, here and on Dask workers, and keeping what they replace."""
