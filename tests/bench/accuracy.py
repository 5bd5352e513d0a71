#!/usr/bin/env python3
"""Print a Markdown table of the errors of slabmill, NumPy and Dask on hard data.

Errors are against an extended-precision reference. Exits with 1 if one of slabmill's is above
1e-12.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import dask.array as da  # noqa: E402
import h5py  # noqa: E402
import hard_data  # noqa: E402
import numpy as np  # noqa: E402

NAMES = {"mean": "Mean", "var": "Variance", "corrcoef": "Correlation"}


def by_slabmill(program, x, axis):
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/x.npy", x)
        keys = [f"statistics.{name}.axis={axis}" for name in NAMES]
        keys += ["input.files=x.npy", "output.path=out.h5", "output.array=false"]
        subprocess.run([program, "run", "--quiet", *keys], cwd=folder, check=True)
        with h5py.File(f"{folder}/out.h5") as file:
            return {name: file[f"data_{name}"][...] for name in NAMES}


def by_library(library, x, axis):
    found = x.mean(axis), x.var(axis), library.corrcoef(x if axis else x.T)
    return dict(zip(NAMES, map(np.asarray, found)))


def worst_errors(program, rows):
    """For each tool, the larger of its errors with the samples last and with them first."""
    wanted, errors = hard_data.reference(rows), []
    for axis, x in enumerate([np.ascontiguousarray(rows.T), rows]):
        chunked = da.from_array(x, chunks={axis: 100_000, 1 - axis: -1})
        found = (
            by_slabmill(program, x, axis),
            by_library(np, x, axis),
            by_library(da, chunked, axis),
        )
        errors.append([list(hard_data.errors(each, wanted).values()) for each in found])
    return np.max(errors, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slabmill", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--samples", type=int, default=400_000, help="in each of four rows")
    options = parser.parse_args()

    columns = [f"{title}: slabmill | NumPy | Dask" for title in NAMES.values()]
    print(f"| Data | {' | '.join(columns)} |\n|---|{'--:|' * 9}")
    passed = True
    for kind in hard_data.FINITE:
        errors = worst_errors(options.slabmill, hard_data.make(kind, 4, options.samples))
        print(f"| {kind} | {' | '.join(f'{error:.0e}' for error in errors.T.flat)} |")
        passed &= bool((errors[0] <= 1e-12).all())
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
