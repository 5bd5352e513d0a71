"""Groups whose sums are too many to share are reduced a few at a time, with no copy made."""

import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from support import read

STEPS, SIDE = 9000, 200
LABELS = {
    "cycle": "np.arange(9000) // 70 % 5",
    "cycle_with_gaps": "np.where(np.arange(9000) % 11 == 3, np.nan, np.arange(9000) // 70 % 5)",
    "sorted_with_gaps": "np.where(np.arange(9000) % 11 == 3, np.nan, np.arange(9000) // 1900)",
}


@pytest.mark.parametrize("labels", LABELS)
def test_a_few_groups_at_a_time(mill, labels):
    """Most maps are absent, so the job is large to the planner and quick to run."""
    layout = {"shape": (STEPS, SIDE, SIDE), "chunks": (1, SIDE, SIDE), "fill_value": np.nan}
    store = zarr.create_array("in.zarr", dtype="f4", **layout)
    rng = np.random.default_rng(0)
    steps = np.sort(rng.choice(STEPS, 60, replace=False))
    maps = rng.normal(280, 5, (len(steps), SIDE, SIDE)).astype("f4")
    store[steps] = maps
    lines = (
        f"label = xr.DataArray({LABELS[labels]}, dims='time', name='label')\n"
        "groups = xr.DataArray(x, dims=['time', 'lat', 'lon']).groupby(label)\n"
        "mean = groups.mean()\nmost = groups.max()\n"
    )
    job = {
        "inputs": {"x": {"files": "in.zarr"}},
        "compute": lines,
        "output": {"path": "out.zarr", "arrays": ["mean", "most"], "dtype": "float64"},
        "resources": {"memory": "24MiB"},
    }
    plan = mill.plan(job, "--ranks", 64)
    assert plan["passes"] > 2 and plan["read_bytes"] < 1.05 * store.nbytes

    mill.run(job, ranks=3)
    label = xr.DataArray(eval(LABELS[labels])[steps], dims="time", name="label")
    groups = xr.DataArray(maps.astype("f8"), dims=["time", "lat", "lon"]).groupby(label)
    assert_allclose(read("out.zarr", "mean"), groups.mean(), rtol=1e-14)
    assert_array_equal(read("out.zarr", "most"), groups.max())
