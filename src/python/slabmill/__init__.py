"""Lazy arrays that write and run slabmill jobs.

    import numpy as np, slabmill as sm

    x = sm.open("runs/rec_*.h5", dataset="x", combine="concat", axis=1)
    x = x - x.mean(axis=1, keepdims=True)
    sm.job("result.zarr", {"centered": x, "r": np.corrcoef(x)}).run(ranks=8)
    x.std(axis=1).compute()

An array only records the lines of a job's `compute`. The slabmill program knows the shapes and the
functions, and does all the computing. `sm.np`, `sm.xr`, `sm.signal` and `sm.ndimage` stand for the
modules that those lines can use.
"""

from ._job import Job, Plan, Report, compute, job, run
from ._lazy import Array, Lazy, Module, open
from ._program import Error, JobWarning

np = Module("np")
xr = Module("xr")
signal = Module("signal")
ndimage = Module("ndimage")

__all__ = [
    "Array",
    "Error",
    "Job",
    "JobWarning",
    "Lazy",
    "Module",
    "Plan",
    "Report",
    "compute",
    "job",
    "ndimage",
    "np",
    "open",
    "run",
    "signal",
    "xr",
]
