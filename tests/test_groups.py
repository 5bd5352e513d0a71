"""Groups and quantiles against xarray and NumPy: their corners, and arrays beyond the budget."""

import json
import random
import re
import warnings
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from climate import load, save
from compute_lines import program
from group_lines import ARRAYS, CASES
from group_programs import GroupWriter
from programs import check as check_program
from support import LIBRARIES
from test_label_functions import compare, python_gives
from test_properties import seeds
from window_programs import draw_case

MIB = 2**20


def with_midpoints(x):
    """Intervals are stored as their midpoints. pandas rounds their ends for show."""
    for key, labels in getattr(x, "coords", {}).items():
        if isinstance(labels.dtype, pd.IntervalDtype):
            x = x.assign_coords({key: (labels.dims, labels.variable.data.mid.values)})
    return x


def check(mill, files, cases, ranks=1, memory=None):
    """Runs the cases as one job on netCDF files, and gives its report."""
    cases = {f"r{number}": " ".join(case.split()) for number, case in enumerate(cases)}
    text = "".join(
        re.sub(r"\br\b", name, program(case.split(" => ")[0])) + "\n"
        for name, case in cases.items()
    )
    files = {name: path for name, path in files.items() if name in re.findall(r"\w+", text)}
    job = {
        "inputs": {name: {"files": path, "dataset": name} for name, path in files.items()},
        "compute": text,
        "output": {"path": "out.zarr", "dataset": "{array}/result", "arrays": list(cases)},
    } | ({"resources": {"memory": memory}} if memory else {})
    assert "warning" not in mill.run(job, "--report", "run.json", ranks=ranks).stderr
    arrays = {name: load(path)[name] for name, path in files.items()}
    arrays |= {k: x.astype("f8") for k, x in arrays.items() if memory and x.dtype == "f4"}
    faults = []
    for name, case in cases.items():
        try:
            found = load("out.zarr", group=name, consolidated=False)["result"]
            expected = with_midpoints(python_gives(case, arrays))
            compare(found, expected.astype(found.dtype) if memory else expected)
        except (AssertionError, ValueError, TypeError, KeyError) as fault:
            faults.append(f"{case}\n{fault!r}")
    assert not faults, "\n\n".join(faults)
    return json.loads(Path("run.json").read_text())


def write(arrays, **encoding):
    return {
        name: save(x.to_dataset(name=name), f"{name}.nc", encoding={name: encoding})
        for name, x in arrays.items()
    }


@pytest.mark.sanitize
@pytest.mark.parametrize("family", CASES)
def test_lines_mean_what_xarray_computes(mill, family):
    check(mill, write(ARRAYS), CASES[family], ranks=3 if family == "blocks" else 1)


def test_bins_are_stored_with_their_bounds(mill):
    check(mill, write(ARRAYS), ['field.groupby_bins("lat", [-90, 0, 30, 90]).mean()'])
    with warnings.catch_warnings(action="error"):
        stored = load("out.zarr", group="r0", consolidated=False)
    assert stored[stored.lat_bins.encoding["bounds"]].values.tolist() == [
        [-90, 0],
        [0, 30],
        [30, 90],
    ]


FREQUENCIES = {
    1: "7min 30min h 5h 6h 24h 36h D 2D",
    400: "D 5D W 2W W-WED MS 2MS ME 5ME QS QS-DEC 2QS-FEB QE QE-NOV YS YS-JUL YE 2YE-MAR",
}


@pytest.mark.parametrize("seed", seeds(6))
def test_resampling_has_the_bins_of_pandas(mill, seed):
    dice = random.Random(seed)
    calendar = ["standard", "noleap", "proleptic_gregorian", "360_day", "julian", "all_leap"][
        seed % 6
    ]
    arrays, cases = {}, []
    for name, days in zip("abcd", [1, 400, 400, 400]):
        step = dice.choice([1, 60, 1440]) if days > 1 else dice.choice([1, 60])
        first = dice.choice([0, 30 * 1440, 364 * 1440, step * dice.randrange(5000)])
        minutes = first + step * np.sort([0, *dice.choices(range(2 * days * 1440 // step), k=25)])
        time = ("time", minutes, {"units": "minutes since 1999-01-01", "calendar": calendar})
        arrays[name] = xr.DataArray(np.arange(26.0), {"time": time}, ["time"])
        usable = [f for f in FREQUENCIES[days].split() if "W" not in f or seed % 6 in (0, 2)]
        for frequency in dice.sample(usable, 6):
            closed = dice.choice(
                [None, None, "left", "right"][: 3 if re.search("D$|S", frequency) else 4]
            )
            label = dice.choice([None, None, "left", "right"])
            cases.append(f"{name}.resample(time={frequency!r}, {closed=}, {label=}).sum()")
    check(mill, write(arrays), cases)


# ---- Beyond the budget


def years(shape, dtype="f4"):
    rng = np.random.default_rng(shape[0])
    time = ("time", np.arange(shape[0]), {"units": "days since 2001-01-01", "calendar": "noleap"})
    values = rng.normal(280, 9, shape).astype(dtype)
    values[rng.random(shape) < 0.02] = np.nan
    return xr.DataArray(values, {"time": time}, ["time", "lat", "lon"])


def read_bytes(report):
    return sum(rank["read_bytes"] for rank in report["ranks"])


def assert_within(report, mib):
    assert max(rank["peak_memory_bytes"] for rank in report["ranks"]) <= mib * MIB + LIBRARIES


@pytest.mark.parametrize(
    ("chunks", "ranks"), [((1, 30, 40), 3), ((1100, 7, 9), 1), ((100, 16, 16), 2)]
)
def test_groups_across_chunks(mill, chunks, ranks):
    x = years((1100, 30, 40))
    labels = xr.DataArray(np.random.default_rng(1).integers(0, 300, (30, 40)), dims=["lat", "lon"])
    files = write({"x": x}, chunksizes=chunks, zlib=True, complevel=1) | write({"m": labels})
    cases = [
        'x.groupby("time.dayofyear").std()',
        'x.groupby("time.month") - x.groupby("time.month").mean()',
        'x.resample(time="5D").max()',
        'x.resample(time="YS").median()',
        'x.groupby("time.season").quantile(0.9, ...)',
        'x[::7].groupby("time.month").quantile([0.1, 0.5])',
        "x.groupby(m).mean()",
        "x.groupby(m % 3).median(...)",
        "x[:50].groupby(m) - x.groupby(m).max(...)",
        "x.coarsen(time=10, lat=3, lon=4).mean()",
        "np.histogram(x, 50, (250, 300))[0]",
    ]
    assert_within(check(mill, files, cases, ranks, "4MiB"), 4)


@pytest.mark.parametrize(
    ("cases", "times"),
    [
        (['x.groupby("time.month") - x.groupby("time.month").mean()'], 2),
        (['x.groupby("time.dayofyear").mean()', 'x.groupby("time.dayofyear").std()'], 1),
        (['x.groupby("time.season").max()', 'x.resample(time="YS").sum()', 'x.mean("time")'], 1),
    ],
)
def test_groups_read_no_more_than_they_must(mill, cases, times):
    x = years((1460, 30, 40))
    report = check(mill, write({"x": x}, chunksizes=(1, 30, 40)), cases, memory="8MiB")
    results = 2 * 365 * 30 * 40 * 8 if "dayofyear" in cases[0] else 0  # come back from scratch
    assert read_bytes(report) < (times + 0.2) * x.nbytes + results


def test_a_large_map_of_labels_is_within_the_budget(mill):
    """Its lists of positions are larger than what the libraries may take."""
    rows, columns = np.ogrid[:2000, :2000]
    labels = xr.DataArray((rows // 40 * 60 + columns // 34).astype("i2"), dims=["lat", "lon"])
    job = {"input": {"files": write({"m": labels})["m"]}, "resources": {"memory": "76MiB"}}
    job["compute"] = "r = (x.groupby(x) - x.groupby(x).max()).max()"
    mill.run(job | {"output": {"path": "out.nc"}}, "--report", "run.json")
    assert load("out.nc").r == 0
    assert_within(json.loads(Path("run.json").read_text()), 76)


def test_quantiles_of_groups_along_a_long_axis_are_within_the_budget(mill):
    """The planner tries many programs, each of which takes the positions as lists."""
    rng = np.random.default_rng(3)
    x = xr.DataArray(rng.normal(0, 1, (300_000, 3)), dims=["time", "lat"])
    k = xr.DataArray(rng.integers(0, 3, 300_000), dims=["time"])
    cases = ["(x * 2)[::-1].groupby(k).quantile([0.1, 0.3, 0.5, 0.7, 0.9], ...)"]
    assert_within(check(mill, write({"x": x, "k": k}), cases, memory="16MiB"), 16)


def test_the_edges_of_a_histogram_may_come_from_a_large_array(mill):
    x = np.random.default_rng(2).normal(0, 9, (5, 100_000)).round()
    np.save("x.npy", x)
    text = """
even = np.histogram(x[::-1] * 2, np.histogram(x, 7)[1])[0]
tied = np.histogram(x, np.quantile(x, [0, 0.5, 0.5, 0.9, 1]), weights=x)[0]
one = np.histogram(x[0], np.linspace(0, 1, 2) * x.max(), density=True)[0]
"""
    job = {"input": {"files": "x.npy"}, "compute": text, "resources": {"memory": "3MiB"}}
    job["output"] = {"path": "out.h5", "arrays": ["even", "tied", "one"]}
    mill.run(job, ranks=2)
    exec(text, expected := {"np": np, "x": x})
    with h5py.File("out.h5") as out:
        for name in job["output"]["arrays"]:
            np.testing.assert_array_equal(out[name], expected[name], strict=True)
    job["compute"] = "r = np.histogram(x, np.quantile(x, [0.1, 0.9, 0.5]))[0]"
    assert "must rise" in mill.run(job | {"output": {"path": "r.h5"}}, status=1).stderr


def test_a_plan_names_a_list_of_quantiles_once(mill):
    np.save("x.npy", np.arange(9.0))
    job = {"input": {"files": "x.npy"}, "compute": "q = np.percentile(x, np.arange(20))"}
    shown = mill("plan", mill.save(job | {"output": {"path": "out.h5"}})).stdout
    assert shown.count("the quantiles for") == 1 and " more" not in shown


def hard_rows(length):
    rng = np.random.default_rng(length)
    rows = [
        rng.normal(0, 1, length),
        rng.integers(-2, 3, length),
        np.sort(rng.lognormal(0, 12, length))[::-1] * -1,
        np.where(rng.random(length) < 0.3, np.nan, 1e9 + rng.random(length)),
        np.where(np.arange(length) % 2, 1e-3, -7),
        np.full(length, np.nan),
    ]
    rows[0][:50], rows[0][50:70] = np.inf, -np.inf
    return np.stack(rows)


@pytest.mark.parametrize(
    ("dtype", "memory", "ranks", "times"),
    [("f8", 8, 1, 5), ("f4", 8, 3, 3), ("i2", 8, 1, 3), ("f8", 32, 2, 1)],
)
def test_quantiles_are_exact_in_any_budget(mill, dtype, memory, ranks, times):
    with np.errstate(all="ignore"):
        x = hard_rows(600_000).astype(dtype)
    with h5py.File("x.h5", "w") as file:
        file["x"] = x
    text = "q = np.nanquantile(x, [0.001, 0.5, 0.77], axis=1)\nm = np.median(x, axis=1)"
    job = {"input": {"files": "x.h5"}, "compute": text, "resources": {"memory": f"{memory}MiB"}}
    job["output"] = {"path": "out.h5", "arrays": ["q", "m"], "dtype": "float64"}
    mill.run(job, "--report", "run.json", ranks=ranks)
    with h5py.File("out.h5") as out, warnings.catch_warnings(action="ignore"):
        wide = x.astype("f8")
        np.testing.assert_array_equal(out["q"], np.nanquantile(wide, [0.001, 0.5, 0.77], axis=1))
        np.testing.assert_array_equal(out["m"], np.median(wide, axis=1))
    report = json.loads(Path("run.json").read_text())
    assert read_bytes(report) <= (times + 0.01) * x.nbytes
    assert_within(report, memory)


@pytest.mark.parametrize("seed", seeds(3))
def test_chains_on_small_arrays(mill, seed):
    volume = [300, 5000][seed % 2]
    check_program(mill, draw_case(f"few groups {seed}", volume, 12, [None, "16MiB"], GroupWriter))


@pytest.mark.parametrize("seed", seeds(6))
def test_chains_beyond_the_budget(mill, seed):
    check_program(mill, draw_case(f"groups {seed}", 400_000, 1, ["3MiB", "5MiB"], GroupWriter))
