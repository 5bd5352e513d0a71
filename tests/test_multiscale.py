"""output.multiscale writes what ome-zarr-models accepts, with NumPy's means, from one reading."""

import json
import shutil
import warnings
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from ome_zarr_models import v04, v05
from rigs.trouble import contents, leftovers, logged, noise, rig
from support import read


def halved(x, axes):
    for axis in axes:
        pairs = x.shape[axis] // 2
        x = (x.take(2 * np.arange(pairs), axis) + x.take(2 * np.arange(pairs) + 1, axis)) / 2
    return x


def assert_image(path, x, levels, axes=(-2, -1), dtype=None):
    """Gives the image's description."""
    dtype = np.dtype(dtype or x.dtype)
    group = zarr.open_group(path, mode="r")
    image = (v05 if group.metadata.zarr_format == 3 else v04).Image.from_zarr(group)
    (described,) = image.model_dump()["attributes"].get("ome", dict(group.attrs))["multiscales"]
    assert [level["path"] for level in described["datasets"]] == list(map(str, range(levels)))
    x = x.astype(float)
    for level in range(levels):
        found = group[str(level)][...]
        assert (found.shape, found.dtype) == (x.shape, dtype)
        if dtype.kind == "f":
            assert_allclose(found, x, rtol=0, atol=20 * np.finfo(dtype).eps)
        else:
            assert_array_equal(found, np.rint(x))
        x = halved(x, axes)
    return described


def job(files="x.npy", path="o.zarr", keys=None, **multiscale):
    output = {"path": path, "dataset": "/", "multiscale": {"levels": 3} | multiscale}
    return {"input": {"files": files}, "output": output | (keys or {})}


def pixels(*shape, dtype="u2"):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


@pytest.mark.sanitize
@pytest.mark.parametrize(
    "ranks, keys",
    [
        (3, {"chunks": [1, 5, 7]}),
        (1, {"format": "zarr2"}),
        (2, {"chunks": [1, 3, 4], "shards": [2, 9, 16]}),
    ],
)
def test_levels(mill, ranks, keys):
    """Chunks have odd lengths, and the last ones hold nothing but an odd end."""
    np.save("x.npy", x := pixels(3, 21, 43))
    mill.run(job(keys=keys, levels=4, scale={"y": 0.5, 2: 0.25}, unit="micrometer"), ranks=ranks)
    image = assert_image("o.zarr", x, 4)
    assert [(a["name"], a["type"], a.get("unit")) for a in image["axes"]] == [
        ("z", "space", None),
        ("y", "space", "micrometer"),
        ("x", "space", "micrometer"),
    ]
    scale, translation = image["datasets"][2]["coordinateTransformations"]
    assert (scale["scale"], translation["translation"]) == ([1, 2, 1], [0, 0.75, 0.375])
    mill("verify", "job.yaml")
    zarr.open_array("o.zarr/3")[1, 1, 1] = 0
    assert "o.zarr: 3: chunk" in mill("verify", "job.yaml", status=1).stderr


@pytest.mark.parametrize(
    "dims, axes, types",
    [
        ("t c z y x", ["z", "y", "x"], "time channel space space space"),
        ("y angle x", ["y", "x"], "space space space"),
        ("time y x", None, "time space space"),
        ("channel depth y x", None, "channel space space space"),
        ("angle y x", None, "None space space"),
        ("y x", ["x"], "space space"),
    ],
)
def test_the_types_of_axes(mill, dims, axes, types):
    dims = dims.split()
    np.save("x.npy", x := noise(*(5, 4, 6, 9, 7)[-len(dims) :]))
    attempt = job(**({"axes": axes} if axes else {}))
    attempt["input"]["dims"] = dims
    mill.run(attempt)
    image = assert_image("o.zarr", x, 3, [dims.index(name) for name in axes or dims[-2:]])
    assert [axis["name"] for axis in image["axes"]] == dims
    assert [str(axis["type"]) for axis in image["axes"]] == types.split()


def test_the_input_is_read_once_within_the_budget(mill):
    """The sinograms cross the projections, so the first level is also rechunked."""
    x = pixels(16, 301, 520)
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=(1, 301, 520))
    keys = {"dtype": "float32", "chunks": [32, 16, 128]}
    attempt = job("x.h5", keys=keys, levels=4, axes=[0, 2])
    attempt |= {"compute": "s = np.log1p(x).transpose(1, 0, 2)", "resources": {"memory": "6MiB"}}
    _, calls = logged(mill, attempt, "--report", "report.json", calls="read", path="x.h5")
    assert_image("o.zarr", np.log1p(x.astype(float)).transpose(1, 0, 2), 4, (0, 2), "f4")
    assert json.loads(Path("report.json").read_text())["plan"]["memory_bytes"] <= 6 * 2**20
    del attempt["output"]["multiscale"]
    _, alone = logged(mill, attempt, "output.path=alone.zarr", calls="read", path="x.h5")
    assert 16 <= len(calls) <= len(alone)


@pytest.mark.parametrize("keys", [{}, {"chunks": [1, 333, 333]}, {"shards": "auto"}])
def test_each_level_takes_one_pass(mill, keys):
    x = np.lib.format.open_memmap("x.npy", "w+", "u2", (100, 2001, 2001))
    plan = mill.plan(job(keys=keys, levels=4) | {"resources": {"memory": "64MiB"}})
    assert [each["what"].split()[1][0] for each in plan["pass_list"]] == ["0", "1", "2", "3"]
    assert plan["pass_list"][0]["read_bytes"] == x.nbytes
    assert plan["read_bytes"] < 1.7 * x.nbytes


def test_packed_and_missing_values_and_statistics(mill):
    x = xr.DataArray(noise(8, 12).round(2), {"y": range(8)}, ["y", "x"], "depth")
    x[0, 0] = np.nan
    x.to_netcdf(
        "x.nc", encoding={"depth": {"dtype": "i2", "scale_factor": 0.01, "_FillValue": 999}}
    )
    attempt = job("x.nc", keys={"dataset": "g/{name}"}) | {"statistics": {"max": {"axis": "x"}}}
    assert "coordinates are left out" in mill.run(attempt).stderr
    level = read("o.zarr", "g/depth/2")
    assert level.dtype == "i2" and level[0, 0] == 999
    wanted = halved(halved(x.values, (0, 1)), (0, 1))
    assert_allclose(np.where(level == 999, np.nan, level / 100), wanted, atol=0.00501)
    assert_allclose(read("o.zarr", "g/depth_max"), x.values.max(axis=1))


def test_several_images(mill):
    np.save("x.npy", x := pixels(9, 12, dtype="u1"))
    attempt = job(keys={"dataset": "{array}", "arrays": ["x", "flipped"]})
    mill.run(attempt | {"compute": "flipped = x[::-1].T / 256"})
    assert_image("o.zarr/x", x, 3)
    assert_image("o.zarr/flipped", x[::-1].T / 256, 3)


@pytest.mark.parametrize("version", [2, 3])
def test_into_a_group_that_exists(mill, version):
    """It keeps what it holds. Each kill in replacing the image is made good by the next run."""
    root = zarr.open_group("out/o.zarr", mode="w", zarr_format=version, attributes={"who": "me"})
    root.create_array("notes", data=np.arange(3))
    with warnings.catch_warnings(action="ignore"):
        zarr.consolidate_metadata("out/o.zarr")
    np.save("x.npy", x := pixels(8, 8))
    mill.run(job(path="out/o.zarr", levels=2))
    assert_image("out/o.zarr", x, 2)
    attempt = job(path="out/o.zarr")
    assert "--overwrite" in mill.run(attempt, status=2).stderr

    np.save("x.npy", x := pixels(12, 16))
    shutil.copytree("out", "pristine")
    _, calls = logged(mill, attempt, "--overwrite", calls="rename", path="out/o.zarr")
    assert_image("out/o.zarr", x, 3)
    root = zarr.open_consolidated("out/o.zarr", mode="r", zarr_format=version)
    assert root.attrs["who"] == "me" and sorted(root) == ["0", "1", "2", "notes"]
    after = contents()
    for at in range(2, len(calls) + 1, 2):
        shutil.rmtree("out")
        shutil.copytree("pristine", "out")
        kill = rig(action="kill", calls="rename", path="out/o.zarr", at=at)
        mill.run(attempt, "--overwrite", status=-9, env=kill)
        mill.run(attempt, "--overwrite")
        assert contents() == after and not leftovers()


def test_resuming_between_levels(mill):
    np.save("x.npy", x := pixels(64, 64))
    attempt = job(keys={"chunks": [8, 8]})
    mill.run(attempt, status=-9, env=rig(action="kill", calls="write", path="staged/1/c", at=9))
    assert "continuing" in mill.run(attempt, ranks=2).stderr
    assert_image("o.zarr", x, 3)


def test_what_is_refused(mill):
    np.save("x.npy", pixels(4, 4, 4, 9))
    np.save("line.npy", pixels(9))
    named = job()
    named["input"]["dims"] = ["c", "t", "y", "x"]
    for attempt, words in [
        (
            job(levels=4),
            "'y' has a length of 4, which is too short for 4 levels; ask for at most 3",
        ),
        (job(levels=0), "levels"),
        (job(axes=[0, 3]), "2 or 3 axes of space"),
        (named, "transpose or rename the axes c, t, y, x"),
        (job(axes=["row"]), "row"),
        (job(scale={"x": 0}), "a positive size"),
        (job(size=2), "unknown key"),
        (job("line.npy"), "on 2 to 5 axes"),
        (job(path="o.h5", keys={"dataset": "x"}), "the output is hdf5"),
        (job(keys={"append": "t"}), "does not go with append"),
    ]:
        assert words in mill.run(attempt, status=2).stderr
    zarr.open_group("o.zarr", mode="w", attributes={"ome": {"version": "0.5"}})
    assert "is OME-Zarr already" in mill.run(job(), status=2).stderr
