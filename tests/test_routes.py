"""Each way that the planner has to an operand or a statistic: it is taken, it gives NumPy's
values, and the number of ranks changes no bit."""

import shutil

import model
import numpy as np
import pytest
import zarr
from model import assert_close, assert_same_bits, job_for, results, routes, write

MOMENTS = ["mean", "sum", "min", "max", "std", "var", "count"]


def moments(axis):
    return {
        name: {"axis": axis} | ({"skipna": True} if name != "count" else {}) for name in MOMENTS
    }


def matrices(axis, skipna=False):
    return {name: {"axis": axis, "skipna": skipna} for name in ("cov", "corrcoef")}


def standardize(axis, then=None):
    return [{"standardize": {"axis": axis, "skipna": True}}, *([{"select": then}] if then else [])]


# name: (shape, input chunks, steps, statistics, output keys, MiB, routes)
CASES = {
    "operands in cells": ((700, 900), None, standardize(1), None, {}, 2, set()),
    "shared operand": ((3, 250_000), None, standardize(1), None, {}, 2, {"shared operand"}),
    "operands in longer cells": (
        (4, 200_000),
        None,
        standardize(0, "1:, ::-2"),
        None,
        {},
        3,
        set(),
    ),
    "operands in staged cells": (
        (600, 3000),
        (30, 500),
        standardize(0, "1:"),
        None,
        {},
        2,
        {"stage"},
    ),
    "direct operand": ((4, 200_000), None, standardize(0, "1"), None, {}, 3, {"direct operand"}),
    "owned operand": ((600, 3000), (30, 500), standardize(0, "1"), None, {}, 2, {"owned operand"}),
    "shared moments": ((50, 7, 2000), None, [], moments([0, 2]), None, 2, {"shared statistic"}),
    "direct moments": ((60_000, 11), None, [], moments(1), None, 2, {"direct statistic"}),
    "owned moments": ((600, 3000), (30, 500), [], moments(0), None, 2, {"owned statistic"}),
    "shared products": ((9000, 5, 40), None, [], matrices(0), None, 12, {"shared statistic"}),
    "shared pairs": ((11, 100_000), None, [], matrices(1, True), None, 5, {"shared statistic"}),
    "blocks": ((30, 20, 11, 23), None, standardize(1), matrices([1, 2]), None, 4, {"blocks"}),
    "blocks of pairs": ((400, 230), None, [], matrices(0, True), None, 5, {"blocks"}),
    "stage": (
        (96, 100, 100),
        (1, 100, 100),
        standardize(0),
        moments(0),
        {"chunks": [96, 10, 10]},
        3,
        {"stage"},
    ),
}


def check_route(mill, name, ranks):
    shape, chunks, steps, statistics, output, mebibytes, wanted_routes = CASES[name]
    rng = np.random.default_rng(len(name))
    x = rng.normal(size=shape).astype("f4") * np.float64(1.1)
    if all(options.get("skipna", "count") for options in (statistics or {}).values()):
        x[rng.random(shape) < 0.05] = np.nan
    write("in.h5", x, chunks=chunks, compress=bool(chunks))
    output = {"array": False} if output is None else output
    job = job_for("in.h5", steps, statistics, memory=f"{mebibytes}MiB", **output)
    plan = mill.plan(job)
    assert routes(plan) >= wanted_routes
    assert wanted_routes or plan["passes"] == 1
    assert plan["usable_ranks"] > 2

    alone = results(mill, job)
    assert_close(alone, model.expected(x, job), 1e-12)
    for key in {"y_cov", "y_corrcoef"} & set(alone):
        assert alone[key].tobytes() == alone[key].T.tobytes()
    for count in ranks:
        assert_same_bits(results(mill, job, ranks=count), alone)


@pytest.mark.sanitize
@pytest.mark.parametrize("name", CASES)
def test_route(mill, name):
    check_route(mill, name, [3])


@pytest.mark.long
@pytest.mark.parametrize("name", CASES)
def test_route_on_more_rank_counts(mill, name):
    check_route(mill, name, [2, 7])


@pytest.mark.parametrize("mebibytes", [2, 3, 4])
def test_no_statistic_is_lost_where_only_a_later_one_fits_beside_the_steps(mill, mebibytes):
    x = np.random.default_rng(0).normal(size=(16, 2820, 1))
    statistics = {"std": {"axis": 2}, "mean": {"axis": 1}}
    steps = [{"center": {"axis": "all"}}]
    job = job_for(write("in.h5", x), steps, statistics, memory=f"{mebibytes}MiB", array=False)
    assert_close(results(mill, job), model.expected(x, job))


@pytest.mark.parametrize("shape, passes", [((700, 900), 1), ((3, 250_000), 3)])
def test_centering_and_then_standardizing_takes_no_pass_for_the_deviations(mill, shape, passes):
    """The second means are what rounding has left of the first, so they have to be found."""
    x = np.random.default_rng(0).normal(1e9, 1, shape)
    job = job_for(write("in.h5", x), [{"center": {"axis": 1}}, *standardize(1)], memory="4MiB")
    assert mill.plan(job)["passes"] == passes
    found = results(mill, job)
    assert_close(found, model.expected(x, job))
    assert abs(found["y"].mean(axis=1)).max() < 1e-14


@pytest.mark.parametrize("chunk, shard", [(100, 19_000), (50, 5000)])
def test_a_stage_serves_tiles_that_do_not_divide_their_shard(mill, chunk, shard):
    x = np.random.default_rng(0).normal(size=(96, 20_000)).round(2)
    write("in.h5", x, chunks=(1, 20_000), compress=True)
    job = job_for("in.h5", form="zarr3", memory="4MiB", chunks=[-1, chunk], shards=[-1, shard])
    plan = mill.plan(job)
    assert "stage" in routes(plan) and shard % plan["pass_list"][-1]["tile"][1]
    assert_same_bits(results(mill, job), {"y": x})


def test_products_beside_shards_that_take_several_tiles(mill):
    x = np.random.default_rng(0).normal(size=(2, 600, 6000))
    layout = {"form": "zarr3", "chunks": [2, 20, 100], "shards": [2, 60, 300]}
    job = job_for(write("in.h5", x), [], {"cov": {"axis": [1, 2]}}, memory="2MiB", **layout)
    assert_close(results(mill, job), model.expected(x, job))


@pytest.mark.long
def test_means_larger_than_the_budget(mill):
    x = np.random.default_rng(0).integers(-100, 100, (6, 20_000_000), "i1")
    steps = [{"center": {"axis": 0}}, {"select": "4"}]
    job = job_for(write("in.h5", x), steps, memory="48MiB")
    assert routes(mill.plan(job)) & {"direct operand", "owned operand"}
    assert_close(results(mill, job, ranks=2), {"y": x[4] - x.mean(0)}, 1e-15)


@pytest.mark.long
@pytest.mark.parametrize("variables", [9000, 46_400])
def test_matrix_larger_than_the_budget(mill, variables):
    """The second has more than 2^31 entries. Its rows repeat, so that it compresses."""
    if shutil.disk_usage(".").free < 8 * variables**2:
        pytest.skip("a matrix is refused unless the disk could hold it uncompressed")
    kinds = np.random.default_rng(0).normal(size=(7, 16))
    kind = np.arange(variables) % 7
    write("in.h5", kinds[kind])
    job = job_for("in.h5", [], {"corrcoef": {"axis": 1}}, "zarr3", "64MiB", array=False)
    mill.run(job, ranks=2)
    found = zarr.open_array("out.zarr", path="y_corrcoef")
    assert found.shape == (variables, variables)
    for row in 0, variables // 2, variables - 1:
        values = found[row]
        assert values.tobytes() == found[:, row].tobytes()
        np.testing.assert_allclose(values, np.corrcoef(kinds)[kind[row], kind], rtol=0, atol=1e-14)
