"""Inputs that their writer spelled in its own way, or left with data where no one looks."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import netCDF4
import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr
from support import PROGRAM, read

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

X = np.arange(1, 25, dtype="i2").reshape(4, 6)
BYTES = {"name": "bytes", "configuration": {"endian": "little"}}


def copy(mill, files, dataset="x", status=0, env=None, **source):
    job = {"input": {"files": files, "dataset": dataset, **source}, "output": {"path": "out.h5"}}
    result = mill.run(job, "--overwrite", status=status, env=env)
    return result.stderr


def edit(path, drop=(), **members):
    document = json.loads(Path(path).read_text()) | members
    Path(path).write_text(json.dumps({k: v for k, v in document.items() if k not in drop}))


def stored(version, name="x", **options):
    group = zarr.open_group("in.zarr", zarr_format=version)
    return group.create_array(name, data=X, chunks=(2, 3), **options)


def test_chunks_under_other_keys(mill):
    stored(2, chunk_key_encoding={"name": "v2", "separator": "/"})
    edit("in.zarr/x/.zarray", drop=["dimension_separator"])
    assert "dimension_separator" in copy(mill, "in.zarr", status=1)
    shutil.rmtree("in.zarr")
    stored(3)
    edit("in.zarr/x/zarr.json", chunk_key_encoding={"name": "v2"})
    assert "chunk_key_encoding" in copy(mill, "in.zarr", status=1)
    assert not Path("out.h5").exists()


def test_a_broken_link_to_a_folder_of_chunks(mill):
    stored(3)
    shutil.rmtree("in.zarr/x/c/1")
    os.symlink("lost", "in.zarr/x/c/1")
    assert "link to something missing" in copy(mill, "in.zarr", status=1)


def test_arrays_that_hold_nothing_draw_a_warning(mill):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("chunked", (4, 6), "i2", chunks=(2, 3))
        file.create_dataset("plain", (4, 6), "i2")
        file.create_dataset("sparse", (4, 6), "i2", chunks=(2, 3))[3, 5] = 1
    messages = copy(mill, "in.h5", ["chunked", "plain", "sparse"])
    assert "chunked: none of its chunks" in messages and "plain: it was never written" in messages
    assert "in.h5/sparse" not in messages

    for name in "littered", "sparse":
        stored(3, name)
        shutil.rmtree(f"in.zarr/{name}/c/0")
    shutil.move("in.zarr/littered/c/1", "in.zarr/littered/c/7")
    Path("in.zarr/littered/README").write_text("to come")
    messages = copy(mill, "in.zarr", ["littered", "sparse"])
    assert "littered: none of its chunks" in messages and "in.zarr/sparse" not in messages


def virtual(source, shape=X.shape):
    """Maps all of a source, whatever its shape may be."""
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    space = h5py.h5s.create_simple(shape)
    creation.set_virtual(space, source.encode(), b"x", space)
    with h5py.File("in.h5", "w") as file:
        h5py.h5d.create(file.id, b"x", h5py.h5t.STD_I16LE, space, dcpl=creation)


@pytest.mark.parametrize(
    "prefix, found",
    [("${ORIGIN}/a:${ORIGIN}/b", False), ("${ORIGIN}/b", True), ("a:b", True), ("a", False)],
)
def test_virtual_sources_are_sought_as_hdf5_seeks_them(mill, prefix, found):
    os.mkdir("a"), os.mkdir("b")
    with h5py.File("b/source.h5", "w") as file:
        file["x"] = X
    virtual("source.h5")
    messages = copy(mill, "in.h5", status=0 if found else 2, env={"HDF5_VDS_PREFIX": prefix})
    assert (read("out.h5", "x") == X).all() if found else "source.h5 is missing" in messages


def test_a_virtual_source_that_is_too_small_or_behind_a_lost_file(mill):
    virtual("source.h5")
    with h5py.File("source.h5", "w") as file:
        file["x"] = X[:2]
    assert "has shape [2, 6]" in copy(mill, "in.h5", status=2)
    with h5py.File("source.h5", "w") as file:
        file["x"] = h5py.ExternalLink("lost.h5", "y")
    assert "lost.h5" in copy(mill, "in.h5", status=2)
    assert "lost.h5" in copy(mill, "source.h5", status=2)


def test_a_folder_that_cannot_be_entered(mill):
    for number in 1, 2:
        os.makedirs(f"d/{number}")
        np.save(f"d/{number}/a.npy", X)
    job = {"input": {"files": "d/*/a.npy", "combine": "stack"}, "output": {"path": "out.h5"}}
    powerless = []
    if os.geteuid() == 0:
        powerless = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
        if not shutil.which("setpriv") or subprocess.run([*powerless, "true"]).returncode:
            pytest.skip("root can enter any folder")
    os.chmod("d/2", 0)
    result = subprocess.run(
        [*powerless, PROGRAM, "plan", mill.save(job)], capture_output=True, text=True, timeout=60
    )
    os.chmod("d/2", 0o700)
    assert result.returncode == 2 and "d/2/a.npy: Permission denied" in result.stderr


def netcdf_store(path, times, layout="4.10"):
    """A variable in a group, with its dimension at the root and a scalar coordinate."""
    with netCDF4.Dataset(f"file://{Path(path).resolve()}#mode=nczarr,file", "w") as root:
        root.createDimension("t", 3)
        root.createVariable("t", "f8", ("t",))[:] = times
        group = root.createGroup("g")
        group.createVariable("height", "f4", ())[...] = 2
        x = group.createVariable("x", "i2", ("t",), zlib=True)
        x[:] = [0, 1, 2]
        x.coordinates = "height"
    for name, paths in [("x", ["/t"]), ("height", [])] if layout != "4.10" else []:
        record = {"dimrefs": paths, "storage": "chunked" if paths else "scalar"}
        edit(f"{path}/g/{name}/.zattrs", drop=["_ARRAY_DIMENSIONS", "_nczarr_array"])
        edit(f"{path}/g/{name}/.zarray", **{layout: record})


@pytest.mark.parametrize(
    "layout, size", [("4.10", 0), ("_NCZARR_ARRAY", "0"), ("_nczarr_array", "2")]
)
def test_zarr_from_netcdf(mill, layout, size):
    for path, times in ("a.zarr", [1, 2, 3]), ("b.zarr", [4, 5, 6]):
        netcdf_store(path, times, layout)
        edit(f"{path}/g/x/.zarray", filters=[{"id": "shuffle", "elementsize": size}])
    source = {"files": "?.zarr", "dataset": "g/x", "combine": "concat", "axis": "t"}
    mill.run({"input": source, "output": {"path": "out.nc", "dataset": "x"}})
    with xr.open_dataset("out.nc") as out:
        assert out.x.values.tolist() == [0, 1, 2] * 2 and out.t.values.tolist() == [*range(1, 7)]
        assert out.x.height.shape == () and out.x.height == 2


SWMR_WRITER = """
import os, h5py
file = h5py.File("in.h5", "w", libver=("v110", "v110"))
x = file.create_dataset("x", (0,), "i8", maxshape=(None,), chunks=(2,))
file.swmr_mode = True
x.resize((3,))
x[:] = [1, 2, 3]
file.flush()
os._exit(0)
"""


def test_a_dead_swmr_writer(mill):
    subprocess.run([sys.executable, "-c", SWMR_WRITER], check=True)
    assert "SWMR writer" in copy(mill, "in.h5")
    assert read("out.h5", "x").tolist() == [1, 2, 3]

    os.rename("in.h5", "source.h5")
    virtual("source.h5", (3,))
    assert "h5clear" in copy(mill, "in.h5", status=2)
    os.truncate("source.h5", os.path.getsize("source.h5") - 16)
    assert "cut short" in copy(mill, "source.h5", status=2)


@pytest.mark.parametrize("group", ["in.zarr", "in.zarr/g"])
def test_unknown_members_of_a_group(mill, group):
    stored(3, "g/x")
    edit(f"{group}/zarr.json", extension={"must_understand": False})
    copy(mill, "in.zarr", "g/x")
    edit(f"{group}/zarr.json", extension={"must_understand": True})
    assert f"{group}: the group's metadata has the unknown member 'extension'" in copy(
        mill, "in.zarr", "g/x", status=2
    )


def encoded(name, data_type, codecs, chunk):
    """An array of one chunk, for codecs that only the newest zarr-python has."""
    zarr.open_group("in.zarr").create_array(name, shape=chunk.shape, dtype=data_type)
    big = {"name": "bytes", "configuration": {"endian": "big"}}
    codecs = [{"name": key, "configuration": options} for key, options in codecs.items()]
    edit(f"in.zarr/{name}/zarr.json", codecs=[*codecs, big if chunk.dtype.str[0] == ">" else BYTES])
    os.mkdir(f"in.zarr/{name}/c")
    chunk.tofile(f"in.zarr/{name}/c/0")


def test_scale_offset_and_cast_value(mill):
    thirds = np.array([1, -1, 0.75]) / 3
    below = np.nextafter(thirds.astype("f4"), np.float32(0))  # the nearest lies outside
    packing = {
        "scale_offset": {"offset": 5, "scale": 0.1},
        "cast_value": {"data_type": "uint8", "scalar_map": {"decode": [[0, "NaN"]]}},
    }
    cases = {
        "packed": (
            packing,
            np.array([0, 1, 255], "u1"),
            np.float32([np.nan, 1, 255]) / np.float32(0.1) + 5,
        ),
        "whole": (
            {"scale_offset": {"offset": 2**63 + 1, "scale": 3}},
            np.array([0, 9], ">u8"),
            np.array([2**63 + 1, 2**63 + 4], "u8"),
        ),
        "plain": ({"scale_offset": {}}, np.array([-3, 4], "i2"), np.array([-3, 4], "i2")),
        "rounded": (
            {
                "cast_value": {
                    "data_type": "float32",
                    "rounding": "nearest-away",
                    "out_of_range": "clamp",
                }
            },
            np.array([2.5, -2.5, 300], ">f4"),
            np.array([3, -3, 127], "i1"),
        ),
        "narrowed": (
            {"cast_value": {"data_type": "float64", "rounding": "towards-zero"}},
            thirds,
            np.array([*below[:2], 0.25], "f4"),
        ),
    }
    for name, (codecs, chunk, expected) in cases.items():
        encoded(name, expected.dtype, codecs, chunk)
    copy(mill, "in.zarr", list(cases))
    for name, (_, _, expected) in cases.items():
        np.testing.assert_array_equal(read("out.h5", name), expected, strict=True, err_msg=name)

    encoded("x", "i2", {"scale_offset": {"scale": 2}}, np.array([3], "i2"))
    assert "scale_offset data is damaged" in copy(mill, "in.zarr", status=1)


def test_jenkins_lookup3(mill):
    group = zarr.open_group("in.zarr", zarr_format=2)
    values = np.arange(40, dtype="u1")
    names = [f"x{length}" for length in (1, 11, 12, 13, 24, 40)]
    for name in names:
        length = int(name[1:])
        codec = numcodecs.JenkinsLookup3(initval=length)
        group.create_array(name, data=values, chunks=(length,), compressors=codec)
    copy(mill, "in.zarr", names)
    assert all((read("out.h5", name) == values).all() for name in names)
    Path("in.zarr/x12/1").write_bytes(bytes(16))
    assert "fails its jenkins_lookup3 checksum" in copy(mill, "in.zarr", "x12", status=1)


def test_a_coordinate_of_byte_strings_of_any_length(mill):
    group = zarr.open_group("in.zarr")
    group.create_array("x", data=X[0, :3], dimension_names=["name"])
    dtype = zarr.dtype.VariableLengthBytes()
    names = group.create_array(
        "name", shape=(3,), chunks=(2,), dtype=dtype, fill_value=b"none", dimension_names=["name"]
    )
    names[:2] = np.array([b"a", b"bcd"], object)
    copy(mill, "in.zarr")
    assert read("out.h5", "name").tolist() == [b"a", b"bcd", b"none"]
