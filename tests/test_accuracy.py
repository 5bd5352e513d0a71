"""Statistics of hard data, and of constants, by each route."""

import hard_data
import numpy as np
import pytest
from model import job_for, results, routes, write

# name: (rows, length, axis of the samples, budget, skipna)
LAYOUTS = {
    "long rows": (4, 200_003, 1, "4MiB", False),
    "long columns": (4, 200_003, 0, None, False),
    "pairs": (4, 50_021, 1, None, True),
    "blocks": (300, 1500, 1, "3MiB", False),
}


def measure(mill, x, layout, steps=(), ops=("mean", "var", "corrcoef")):
    *_, axis, memory, skipna = LAYOUTS[layout]
    write("in.npy", np.ascontiguousarray(x if axis else x.T), "npy")
    statistics = {op: {"axis": axis, "skipna": skipna} for op in ops}
    steps = [{name: {"axis": axis, "skipna": skipna}} for name in steps]
    job = job_for("in.npy", steps, statistics, memory=memory, array=bool(steps))
    assert layout != "blocks" or "corrcoef" not in ops or "blocks" in routes(mill.plan(job))
    return {name.removeprefix("y_"): found for name, found in results(mill, job).items()}


def assert_accurate(found, wanted):
    worst = hard_data.errors(found, wanted)
    assert all(error <= 1e-12 for error in worst.values()), worst


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", list(hard_data.KINDS)[2:])
def test_hard_data(mill, kind, layout):
    rows, length, *_, skipna = LAYOUTS[layout]
    x = hard_data.make(kind, rows, length)
    assert_accurate(measure(mill, x, layout), hard_data.reference(x, skipna))


def test_pairs_that_share_only_a_quiet_part_of_a_row(mill):
    x = hard_data.make("noise", 4, 20_000)
    loud = np.arange(20_000) % 3 == 0
    x[0, loud] += 1e12
    x[1, loud] = np.nan
    x[2, ~loud] = 0.1
    found = measure(mill, x, "pairs")
    assert_accurate(found, hard_data.reference(x, True))
    assert np.isnan(found["corrcoef"][1, 2])


@pytest.mark.parametrize("cpu", ["plain", "avx2", "best"])
@pytest.mark.parametrize("levels", [(0.1, 0.7), (1.3, 0.2)], ids=str)
def test_flat_rows_that_change_level_after_their_first_cell(mill, levels, cpu):
    """The worst case for a run's shift, and for rounding errors that do not average out."""
    x = np.where(np.arange(2**19) < [[2**14], [2**15]], *levels) * [[1], [3]]
    statistics = {op: {"axis": 1, "ddof": 0} for op in ("var", "cov")}
    job = job_for(write("in.npy", x, "npy"), [], statistics, array=False)
    found = results(mill, job, env={"SLABMILL_CPU": cpu})
    wanted = np.cov(x.astype(np.longdouble), ddof=0).astype("f8")
    np.testing.assert_allclose(found["y_cov"], wanted, rtol=1e-12)
    np.testing.assert_allclose(found["y_var"], np.diag(wanted), rtol=1e-12)


@pytest.mark.parametrize("shape", [(2, 40_000, 2), (3, 3, 100_000)], ids=str)
def test_observations_on_axes_either_side_of_the_variables(mill, shape):
    x = np.moveaxis(hard_data.make("two values", 4, int(np.prod(shape))).reshape(4, *shape), 0, 2)
    statistics = {op: {"axis": [0, 1, 3]} for op in ("mean", "var", "corrcoef")}
    found = results(mill, job_for(write("in.h5", x), [], statistics, array=False))
    wanted = hard_data.reference(np.moveaxis(x, 2, 0).reshape(4, -1))
    assert_accurate({op: found[f"y_{op}"] for op in statistics}, wanted)


@pytest.mark.parametrize(
    ("values", "dtype", "mean", "variance"),
    [((13099, 13101), "f4", 13100, 1), ((1e9, 1e9 + 1), "f8", 1e9 + 0.5, 0.25)],
)
def test_alternating_values_are_exact(mill, values, dtype, mean, variance):
    write("in.h5", np.tile(np.array(values, dtype), 2**18))
    found = results(mill, job_for("in.h5", [], {"mean": {}, "var": {}, "std": {}}, array=False))
    assert found == {"y_mean": mean, "y_var": variance, "y_std": variance**0.5}


def test_short_constant_rows(mill):
    x = np.array([[0.1] * 3, [0.1] * 3, [1, 2, 4]])
    found = measure(mill, x, "long rows", ops=("std", "corrcoef"))
    assert found["std"][:2].tolist() == [0, 0]
    np.testing.assert_equal(found["corrcoef"], [[np.nan] * 3, [np.nan] * 3, [np.nan, np.nan, 1]])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_constant_rows_are_exact(mill, layout):
    rows, length, axis, _, skipna = LAYOUTS[layout]
    rng = np.random.default_rng(1)
    x = rng.normal(size=(max(rows, 12), length // 3 if rows < 12 else length))
    constants = rng.normal(size=len(x) - 2) * 10.0 ** rng.integers(-100, 100, len(x) - 2)
    x[2:] = constants[:, None]
    x[1] *= np.logspace(-60, 0, x.shape[1])  # its sum has more bits than two doubles hold
    x[rng.random(x.shape) < 0.2 * skipna] = np.nan

    found = measure(mill, x, layout, ops=("mean", "std", "cov", "corrcoef"))
    np.testing.assert_array_equal(found["mean"][2:], constants)
    assert not found["std"][2:].any()
    assert not found["cov"][2:].any()
    assert np.isnan(found["corrcoef"][2:]).all()
    for step in "center", "standardize":
        y = measure(mill, x, layout, [step], ())["y"]
        np.testing.assert_array_equal((y if axis else y.T)[2:], 0 * x[2:])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_correlation_leaves_its_range(mill, layout):
    rng = np.random.default_rng(2)
    factors = rng.normal(size=(max(LAYOUTS[layout][0], 20), 1))
    r = measure(mill, factors * rng.normal(size=1500), layout)["corrcoef"]
    assert np.abs(r).max() == 1
    np.testing.assert_allclose(r, np.sign(factors * factors.T), rtol=0, atol=1e-13)


@pytest.mark.long
def test_more_samples_than_32_bits_count(mill):
    """Values of 1e6 or 1e6 + 1 have an exact sum, from which their variance follows."""
    length = 2**32 + 12_345
    recipe = {"distribution": "integers", "low": 10**6, "high": 10**6 + 2, "shape": [1, length]}
    statistics = {op: {"axis": 1} for op in ("count", "sum", "mean", "var", "corrcoef")}
    statistics["cov"] = {"axis": 1, "ddof": 0}
    found = results(mill, job_for({"generate": recipe}, [], statistics, array=False), ranks=2)
    share = (int(found["y_sum"][0]) - length * 10**6) / length
    assert abs(share - 0.5) < 3 / length**0.5
    assert (found["y_count"].tolist(), found["y_corrcoef"].tolist()) == ([length], [[1]])
    np.testing.assert_allclose(found["y_mean"], 1e6 + share, rtol=2e-16)
    for name in "y_var", "y_cov":
        np.testing.assert_allclose(found[name], share * (1 - share), rtol=1e-13)
