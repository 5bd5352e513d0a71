"""Climate Data Operators, chained so that the joined years are never stored."""

import subprocess
from glob import glob


def _cdo(workers, operators, *files):
    years = ["-mergetime", "[", *sorted(glob("in/*")), "]"]
    subprocess.check_call(["cdo", "-s", "-P", str(workers), *operators.split(), *years, *files])


def anomaly(workers):
    _cdo(workers, "-ymonmean", "out/months.nc")
    _cdo(workers, "-setname,anomaly -ymonsub", "out/months.nc", "out/result.nc")


def rolling(workers):
    """A window counts for the year of its last day, as in xarray."""
    _cdo(workers, "--timestat_date last -setname,hottest -yearmax -runmean,31", "out/result.nc")
