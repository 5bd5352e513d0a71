"""Inputs that are far dearer to read in the obvious way than they need to be."""

import json
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal
from support import LIBRARIES, read

MIB = 2**20
RNG = np.random.default_rng(5)


def measured(mill, source, mib, ranks=1):
    """Copies x, and gives the largest resident set and the bytes read."""
    output = {"path": "out.h5", "dataset": "x", "overwrite": True}
    job = {"input": source, "output": output, "resources": {"memory": f"{mib}MiB"}}
    mill.run(job, "--report", "run.json", ranks=ranks)
    report = json.loads(Path("run.json").read_text())["ranks"]
    return max(r["peak_memory_bytes"] for r in report), sum(r["read_bytes"] for r in report)


def test_consolidated_metadata_is_never_held(mill):
    awkward = 'a "consolidated_metadata": {\\'
    group = zarr.open_group("in.zarr", attributes={"title": awkward})
    group.create_array("x", data=np.arange(5), attributes={"consolidated_metadata": 7})
    root = Path("in.zarr/zarr.json")
    array = json.loads(Path("in.zarr/x/zarr.json").read_text()) | {"attributes": {"a": awkward}}
    listing = {"kind": "inline", "metadata": {f"x{i}": array for i in range(20_000)}}
    root.write_text(json.dumps({"consolidated_metadata": listing} | json.loads(root.read_text())))
    peak, _ = measured(mill, {"files": "in.zarr", "dataset": "x"}, 8)
    assert peak <= 8 * MIB + LIBRARIES
    with h5py.File("out.h5") as out:
        assert out.attrs["title"] == awkward and out["x"].attrs["consolidated_metadata"] == 7


def map_sources(shape, mappings, dtype="f4"):
    layout = h5py.VirtualLayout(shape, dtype)
    with h5py.File("sources.h5") as sources:
        for place, name, part in mappings:
            layout[place] = h5py.VirtualSource(sources[name])[part]
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("x", layout, fillvalue=-1)


def test_a_virtual_dataset_decodes_each_large_chunk_once(mill):
    x = RNG.integers(0, 4, (2000, 4000)).astype("f4")
    with h5py.File("sources.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=(1000, 4000), compression=1)
        stored_bytes = file["x"].id.get_storage_size()
    map_sources(x.shape, [(np.s_[:], "x", np.s_[:])])
    peak, read_bytes = measured(mill, {"files": "in.h5"}, 48)
    assert read_bytes == stored_bytes and peak <= 48 * MIB + LIBRARIES
    assert_array_equal(read("out.h5", "x"), x)


S = np.s_
LAYOUTS = {
    "stacked": ((3, 500, 400), [(S[0], "a", S[:]), (S[2], "holed", S[:])]),
    "joined": ((1000, 400), [(S[:500], "a", S[:]), (S[500:], "holed", S[:])]),
    "shifted": ((600, 450), [(S[7:497, 20:], "wide", S[1, 3:493, 5:435])]),
    "overlapping": ((500, 400), [(S[:], "a", S[:]), (S[100:350, 50:], "holed", S[250:, :350])]),
    "interleaved": ((1000, 400), [(S[::2], "a", S[:]), (S[1::2], "holed", S[:])]),
    "converted": ((500, 400), [(S[:], "integers", S[:])]),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_virtual_datasets_over_large_chunks(mill, name):
    with h5py.File("sources.h5", "w") as file:
        gzip = {"chunks": (200, 256), "compression": 1}
        file.create_dataset("a", data=RNG.random((500, 400), "f4"), **gzip)
        file.create_dataset("integers", data=RNG.integers(0, 9, (500, 400), "i4"), **gzip)
        file.create_dataset("holed", (500, 400), "f4", fillvalue=9, **gzip)[210:, :100] = 3
        wide = RNG.random((2, 500, 500), "f4")
        file.create_dataset("wide", data=wide, chunks=(2, 150, 150), **hdf5plugin.Zstd())
    map_sources(*LAYOUTS[name])
    measured(mill, {"files": "in.h5"}, 32, ranks=2 if name == "joined" else 1)
    assert_array_equal(read("out.h5", "x"), read("in.h5", "x"))


@pytest.mark.parametrize("form", ["fortran", "swapped", "packed"])
def test_shuffled_lists_on_several_axes(mill, form):
    x = RNG.integers(0, 1000, (90, 3, 700)).astype("i2")
    rows, columns = RNG.integers(0, 90, 120), RNG.permutation(700)
    path = "in.h5" if form == "packed" else "in.npy"
    if form == "packed":
        with h5py.File(path, "w") as file:
            file.create_dataset("x", data=x, chunks=(40, 2, 300)).attrs["scale_factor"] = 0.5
        x = x * 0.5
    else:
        np.save(path, np.asfortranarray(x) if form == "fortran" else x.astype(">i2"))
    source = {"files": path, "select": {0: rows.tolist(), 1: "::-1", 2: columns.tolist()}}
    output = {"path": "out.h5", "dataset": "x", "dtype": "float64"}
    mill.run({"input": source, "output": output})
    assert_array_equal(read("out.h5", "x"), x[rows][:, ::-1][:, :, columns])


@pytest.mark.parametrize("ranks, step", [(1, False), (3, True)])
def test_shuffled_lists_decode_each_chunk_about_once(mill, ranks, step):
    x = RNG.integers(0, 9, (1500, 1400)).astype("f8")
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=(100, 100), compression=1)
    rows, columns = RNG.integers(-1500, 1500, 1450), RNG.permutation(1400)
    select = {"select": {0: rows.tolist(), 1: columns.tolist()}}
    job = {
        "input": {"files": "in.h5"} | ({} if step else select),
        "steps": [select] if step else [],
        "output": {"path": "out.zarr"},
        "resources": {"memory": "6MiB"},
    }
    mill.run(job, "--report", "run.json", ranks=ranks)
    assert json.loads(Path("run.json").read_text())["plan"]["read_bytes"] < 3 * x.nbytes
    assert_array_equal(read("out.zarr", "x"), x[np.ix_(rows, columns)])
