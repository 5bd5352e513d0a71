"""Each step and statistic against NumPy and pandas themselves, and what is said of NaN."""

import warnings
from pathlib import Path

import model
import numpy as np
import pandas as pd
import pytest
from model import assert_close, assert_same_bits, job_for, results, routes, write

AXES = {"a": 0, "b": -2, "c": 3, "d": [0, 2], "e": [3, 1], "f": [0, 1, 3], "g": "all"}


def cube(gaps=0.0):
    rng = np.random.default_rng(5)
    x = rng.normal(3, 2, (5, 6, 7, 9))
    x[rng.random(x.shape) < gaps] = np.nan
    return x


def statistics_of(mill, x, statistics, steps=(), **options):
    job = job_for(write("in.npy", np.asarray(x), "npy"), steps, statistics, array=False, **options)
    return {name.removeprefix("y_"): found for name, found in results(mill, job).items()}


def after(mill, x, *steps):
    return results(mill, job_for(write("in.npy", np.asarray(x), "npy"), steps))["y"]


@pytest.mark.sanitize
@pytest.mark.parametrize(("gaps", "skipna"), [(0, False), (0.01, False), (0.6, True)])
def test_moments_over_any_axes(mill, gaps, skipna):
    x, statistics, wanted = cube(gaps), {}, {}
    for key, axes in AXES.items():
        axis = None if axes == "all" else tuple(np.ravel(axes))
        statistics[f"count_{key}"] = {"op": "count", "axis": axes}
        count = wanted[f"count_{key}"] = np.asarray((~np.isnan(x)).sum(axis))
        for op in ("mean", "sum", "min", "max", "std", "var"):
            more = {"ddof": 1} if op == "var" else {}
            statistics[f"{op}_{key}"] = {"op": op, "axis": axes, "skipna": skipna, **more}
            with warnings.catch_warnings(action="ignore"):
                found = getattr(np, f"nan{op}" if skipna else op)(x, axis, **more)
            wanted[f"{op}_{key}"] = np.where(count, found, np.nan)
    found = statistics_of(mill, x, statistics)
    assert_close(found, wanted, 1e-13)
    for name, values in found.items():
        assert values.dtype == ("i8" if name.startswith("count") else "f8")


@pytest.mark.sanitize
@pytest.mark.parametrize("skipna", [False, True])
def test_matrices_over_any_axes(mill, skipna):
    x, statistics, wanted = cube(0.4 * skipna), {}, {}
    for key, axes in AXES.items():
        rows = model.as_variables(x, model.axes_of(x, {"axis": axes}))
        frame = pd.DataFrame(rows.T)
        for op, by_pandas in ("cov", frame.cov), ("corrcoef", frame.corr):
            statistics[f"{op}_{key}"] = {"op": op, "axis": axes, "skipna": skipna}
            found = by_pandas().to_numpy() if skipna else getattr(np, op)(rows)
            wanted[f"{op}_{key}"] = np.atleast_2d(found)
    assert_close(statistics_of(mill, x, statistics), wanted)


@pytest.mark.parametrize("skipna", [False, True])
@pytest.mark.parametrize("axes", [1, [0, 3], "all"], ids=str)
def test_center_and_standardize(mill, axes, skipna):
    x, axis = cube(0.05 * skipna), None if axes == "all" else tuple(np.ravel(axes))
    centered = x - np.nanmean(x, axis, keepdims=True)
    options = {"axis": axes, "skipna": skipna}
    np.testing.assert_allclose(after(mill, x, {"center": options}), centered, atol=1e-13)
    np.testing.assert_allclose(
        after(mill, x, {"standardize": options | {"ddof": 1}}),
        centered / np.nanstd(x, axis, ddof=1, keepdims=True),
        atol=1e-13,
    )


def test_references(mill):
    x = cube(0.01)
    options = {"index": [4, -1, 4, 0], "axis": 2}
    rows = x[:, :, options["index"]]
    for skipna, mean in (False, np.mean), (True, np.nanmean):
        found = after(mill, x, {"subtract_reference": options | {"skipna": skipna}})
        np.testing.assert_allclose(found, x - mean(rows, 2, keepdims=True), atol=1e-13)
    found = after(mill, x, {"subtract_reference": {"index": 2, "axis": 0, "epsilon": 1e-3}})
    np.testing.assert_array_equal(found, x - (x[2] + 1e-3))


def test_scale_and_clip_round_as_numpy_does(mill):
    x = cube(0.1)
    x.flat[:2] = np.inf, -np.inf
    steps = (
        {"scale": {"factor": 0.3, "offset": -1.1}},
        {"clip": {"min": -1}},
        {"clip": {"max": 0.2}},
    )
    np.testing.assert_array_equal(after(mill, x, *steps), (x * 0.3 - 1.1).clip(-1, 0.2))


def test_a_single_value(mill):
    steps = [{"center": {"axis": 0}}, {"select": "1, 2"}, {"scale": {"offset": 1}}]
    job = job_for(write("in.h5", np.arange(12.0).reshape(4, 3)), steps, {"sum": {}, "count": {}})
    wanted = {"y": np.array(-0.5), "y_sum": np.array(-0.5), "y_count": np.array(1)}
    assert_same_bits(results(mill, job), wanted)


def test_statistics_come_before_rounding_for_output(mill):
    steps, x = [{"scale": {"factor": 0.25}}], np.arange(7)
    found = results(mill, job_for(write("in.h5", x), steps, {"sum": {}}, dtype="int8"))
    assert found["y"].tolist() == [0, 0, 0, 1, 1, 1, 2]
    assert found["y_sum"] == 5.25


def test_unsigned_integers_do_not_wrap(mill):
    x = np.array([[5, 100], [10, 40]], "u2")
    found = after(mill, x, {"subtract_reference": {"index": 1, "axis": 0}})
    assert found.tolist() == [[-5, 60], [0, 0]]


def test_infinities(mill):
    x = np.array([[np.inf, 1, 2], [1, -np.inf, 2], [np.inf, -np.inf, 0], [np.nan, np.inf, 0]])
    x = np.hstack([x, np.ones((4, 200_000))])
    ops = ("mean", "sum", "min", "max", "var")
    found = statistics_of(mill, x, {op: {"axis": 1} for op in ops})
    with np.errstate(invalid="ignore"):
        np.testing.assert_equal(found, {op: getattr(np, op)(x, 1) for op in ops})


@pytest.mark.parametrize("skipna", [False, True])
def test_statistics_alone_share_one_pass(mill, skipna):
    options = {"axis": 1, "skipna": skipna}
    source = {"generate": {"distribution": "normal", "shape": [20, 10**8]}}
    statistics = {op: options for op in ("mean", "min", "std", "cov", "corrcoef")}
    assert mill.plan(job_for(source, [], statistics | {"sum": {}}, array=False))["passes"] == 1
    job = job_for(source, [{"center": options}], {"std": options, "var": options}, array=False)
    assert mill.plan(job)["passes"] == 1


@pytest.mark.parametrize(
    ("row", "statistic", "words"),
    [
        ([1, np.nan, 2], {"op": "mean"}, "skipna"),
        ([1, np.nan, 2], {"op": "corrcoef"}, "skipna"),
        ([1, np.inf, 2], {"op": "std", "skipna": True}, "infinite"),
        ([np.nan] * 3, {"op": "sum", "skipna": True}, "all values are missing"),
        ([0.1] * 3, {"op": "corrcoef"}, "constant"),
        ([0.1] * 3, {"op": "var", "ddof": 3}, "too few observations for ddof 3"),
        ([1, np.nan, np.nan], {"op": "cov", "skipna": True}, "too few observations for ddof 1"),
        ([1, np.nan, 2], {"op": "max", "skipna": True}, None),
    ],
)
def test_nan_is_explained(mill, row, statistic, words):
    write("in.h5", np.array([row, [1, 2, 4], row]))
    job = job_for("in.h5", [], {"it": statistic | {"axis": 1}}, array=False)
    said = [line for line in mill.run(job).stderr.splitlines() if "NaN" in line]
    assert np.isnan(model.stored(job)["y_it"]).any() == bool(words)
    assert len(said) == bool(words)
    assert all(words in line and "'it'" in line for line in said)


def test_each_warning_comes_once_whichever_rank_finds_its_cause(mill):
    x = np.random.default_rng(0).normal(size=(900, 400))
    x[[500, 899]], x[700, 5] = 0.1, np.nan
    statistics = {"std": {"axis": 1}, "corrcoef": {"axis": 1}}
    job = job_for(write("in.h5", x), [{"standardize": {"axis": 1}}], statistics, memory="4MiB")
    assert "blocks" in routes(mill.plan(job))
    said = mill.run(job, ranks=3).stderr
    for words in "cannot be standardized", "'std' of 'x' has", "'corrcoef' of 'x' has":
        assert said.count(words) == 1, said


def test_sizes_of_a_matrix_with_more_entries_than_an_int_counts(mill):
    source = {"generate": {"distribution": "normal", "shape": [60_000, 100]}}
    plan = mill.plan(job_for(source, [], {"corrcoef": {"axis": 1}}, memory="64MiB", array=False))
    assert plan["arrays"][0]["shape"] == [60_000, 60_000]
    assert plan["write_bytes"] == 8 * 60_000**2
    assert plan["memory_bytes"] <= 64 << 20
    assert plan["usable_ranks"] > 100


@pytest.mark.parametrize("form", ["hdf5", "zarr3"])
def test_a_matrix_over_the_wrong_axis_is_planned_but_not_begun(mill, form):
    source = {"generate": {"distribution": "normal", "shape": [4, 30_000_000]}}
    job = job_for(source, [], {"corrcoef": {"axis": 0}}, form=form, array=False)
    assert mill.plan(job)["arrays"][0]["bytes"] == 8 * 30_000_000**2
    assert "free" in mill.run(job, status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["job.yaml"]


@pytest.mark.parametrize("axis", [0, 1, "all"])
def test_sums_of_whole_numbers_are_exact(mill, axis):
    x = np.random.default_rng(9).integers(10**6, 10**6 + 50, (301, 701))
    found = statistics_of(mill, x, {"sum": {"axis": axis}})["sum"]
    assert np.array_equal(found, x.sum(None if axis == "all" else axis))
