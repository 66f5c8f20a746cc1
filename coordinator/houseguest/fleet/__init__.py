"""One edition on a Ray cluster: workers, leases, the run lock, progress and metrics.

`launch` sets a run up, and `coordinator` carries out what the scheduler decides. This is the
only package that imports Ray, and it does so only once `connection` has prepared for it.
"""
