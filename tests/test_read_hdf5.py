"""Reading HDF5 and netCDF-4, with no plugin installed."""

import ctypes
import os
import resource
from pathlib import Path

import h5py
import hdf5plugin
import netCDF4
import numpy as np
import pytest
from support import read

RNG = np.random.default_rng(1)
RAMP = (np.arange(37 * 53).reshape(37, 53) // 3).astype("f4")
NOISE = RNG.integers(0, 2**63, (37, 53))
NO_PLUGINS = {"HDF5_PLUGIN_PRELOAD": "::"}


def copy(mill, dataset, path="in.h5", status=0, env=NO_PLUGINS):
    source = {"files": path, "dataset": dataset, "decode": False}
    return mill.run({"input": source, "output": {"path": "out.h5"}}, status=status, env=env)


def check(mill, expected, path="in.h5", env=NO_PLUGINS):
    """Copies all the named arrays in one run, and compares their types and values."""
    copy(mill, list(expected), path, env=env)
    for name, values in expected.items():
        little = values.astype(values.dtype.newbyteorder("<"))
        found = read("out.h5", name.split("/")[-1])
        np.testing.assert_array_equal(found, little, strict=True, err_msg=name)


def check_like_h5py(mill, path="in.h5", env=NO_PLUGINS):
    with h5py.File(path) as file:
        expected = {name: np.asarray(file[name][()]) for name in file}
    check(mill, expected, path, env)


def refusal(mill, dataset="x", path="in.h5", status=2):
    message = copy(mill, dataset, path, status).stderr
    assert Path(path).name in message and "HDF5-DIAG" not in message
    assert not Path("out.h5").exists()
    return message


def create(file, name, values, creation, stored=None):
    """Makes a dataset with properties or a type that h5py's high level does not offer."""
    stored = stored or h5py.h5t.py_create(values.dtype)
    space = h5py.h5s.create_simple(values.shape)
    return h5py.Dataset(h5py.h5d.create(file.id, name.encode(), stored, space, dcpl=creation))


def creation_list(chunks=None):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    if chunks:
        creation.set_chunk(chunks)
    return creation


def flip_byte(path, offset):
    content = bytearray(Path(path).read_bytes())
    content[offset] ^= 0x55
    Path(path).write_bytes(content)


FILTERS = {
    "none": {},
    "gzip": {"compression": "gzip"},
    "h5py_order": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "fletcher32": {"fletcher32": True},
    "lzf": {"compression": "lzf", "shuffle": True},
    "blosc": hdf5plugin.Blosc("lz4"),
    "blosc_bits": hdf5plugin.Blosc("zstd", shuffle=hdf5plugin.Blosc.BITSHUFFLE),
    "zstd": hdf5plugin.Zstd(),
    "lz4": hdf5plugin.LZ4(),
    "lz4_blocks": hdf5plugin.LZ4(nbytes=200),
    "bzip2": hdf5plugin.BZip2(),
    "bitshuffle": hdf5plugin.Bitshuffle(cname="none"),
    "bitshuffle_lz4": hdf5plugin.Bitshuffle(nelems=264),
    "bitshuffle_zstd": hdf5plugin.Bitshuffle(cname="zstd"),
}


def test_filters(mill):
    # Blosc and LZF are skipped for noise. The odd chunk leaves bitshuffle a remainder.
    with h5py.File("in.h5", "w") as file:
        for name, options in FILTERS.items():
            for values in RAMP, NOISE, RAMP.astype("u1"):
                file.create_dataset(
                    f"{name}_{values.dtype}", data=values, chunks=(19, 31), **options
                )
        assert file["lzf_int64"].id.get_chunk_info(0).filter_mask
    check_like_h5py(mill)


def test_filters_left_to_the_library(mill):
    with h5py.File("in.h5", "w") as file:
        whole = RAMP.astype(">i4")
        file.create_dataset("szip", data=RAMP, chunks=(16, 16), compression="szip")
        file.create_dataset("scaled", data=whole, chunks=(16, 16), scaleoffset=0)
        file.create_dataset("mixed", data=whole, chunks=(16, 16), scaleoffset=0, compression="lzf")
    check_like_h5py(mill)


def test_missing_plugin_is_named(mill):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("x", data=RAMP, **hdf5plugin.Zfp(reversible=True))
    message = refusal(mill)
    assert "32013" in message and "HDF5_PLUGIN_PATH" in message


def test_types_in_every_layout(mill):
    with h5py.File("in.h5", "w") as file:
        for code in "? i1 >i2 <u4 >u8 <f2 >f2 >f4 <f8 <c8 >c16".split():
            values = (RAMP[:9, :7] % 100 * (1 + 2j if "c" in code else 1)).astype(code)
            name = values.dtype.name + ("_big" if ">" in code else "")
            file[f"flat_{name}"] = values
            file.create_dataset(f"chunked_{name}", data=values, chunks=(4, 4), shuffle=True)
            compact = creation_list()
            compact.set_layout(h5py.h5d.COMPACT)
            file.create_dataset(f"compact_{name}", data=values, dcpl=compact)
        file["scalar"] = 2.5
    check_like_h5py(mill)


def test_unusual_types_are_converted(mill):
    values = np.arange(-60, 60).reshape(10, 12)
    narrow = h5py.h5t.STD_I16BE.copy()
    narrow.set_precision(12)
    narrow.set_offset(3)
    bfloat = h5py.h5t.IEEE_F32LE.copy()
    bfloat.set_fields(15, 7, 8, 0, 7)
    bfloat.set_size(2)
    with h5py.File("in.h5", "w") as file:
        for name, stored, chunks in ("narrow", narrow, None), ("bfloat", bfloat, (4, 5)):
            dataset = create(file, name, values, creation_list(chunks), stored)
            dataset.id.write(h5py.h5s.ALL, h5py.h5s.ALL, values)
        levels = h5py.enum_dtype({"low": 0, "high": 7}, basetype=">i2")
        file.create_dataset("levels", data=[0, 7, 7], dtype=levels)
    expected = {"narrow": values.astype("i2"), "bfloat": values.astype("f4")}
    check(mill, expected | {"levels": np.array([0, 7, 7], "i2")})


@pytest.mark.parametrize("libver", ["earliest", "v110"])
def test_chunk_indexes_behind_a_user_block(mill, libver):
    limits = {"fixed": None, "first": (None, 53), "last": (37, None), "both": (None, None)}
    with h5py.File("in.h5", "w", libver=(libver, "v110"), userblock_size=512) as file:
        for name, limit in limits.items():
            file.create_dataset(name, data=NOISE, chunks=(5, 7), maxshape=limit, compression=1)
        file["flat"] = NOISE
        file.create_dataset("unallocated", (4, 5), ">i4", fillvalue=-3)
    check_like_h5py(mill)


def test_unwritten_chunks_read_as_fill(mill):
    expected = {}
    with h5py.File("in.h5", "w") as file:
        for name, time in ("usual", "ifset"), ("never", "never"):
            options = {"chunks": (4, 4), "fillvalue": 7, "fill_time": time, "compression": 1}
            file.create_dataset(f"{name}_empty", (9, 9), ">i2", **options)
            file.create_dataset(name, (9, 9), ">i2", **options)[4:8, :4] = 1
            expected[f"{name}_empty"] = np.full((9, 9), 7, "i2")
            expected[name] = np.full((9, 9), 7, "i2")
            expected[name][4:8, :4] = 1
    check(mill, expected)


def test_edge_chunks_stored_without_filters(mill):
    creation = creation_list((16, 16))
    creation.set_shuffle()
    creation.set_deflate(4)
    library = ctypes.CDLL(h5py.h5p.__file__)
    dont_filter_partial_chunks = 2
    assert library.H5Pset_chunk_opts(ctypes.c_int64(creation.id), dont_filter_partial_chunks) == 0
    with h5py.File("in.h5", "w", libver=("v110", "v110")) as file:
        create(file, "x", RAMP, creation)[...] = RAMP
    check(mill, {"x": RAMP})


def test_large_unfiltered_chunks(mill):
    values = RNG.integers(0, 2**31, (1201, 2003), "i4")
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("x", data=values, chunks=(1101, 2001))
    check(mill, {"x": values})


def test_links_lead_to_the_right_file(mill):
    os.mkdir("data")
    with h5py.File("data/other.h5", "w") as file:
        file["group/flat"] = NOISE
        file.create_dataset("chunked", data=RAMP, compression="gzip")
    with h5py.File("data/in.h5", "w") as file:
        file["own"] = NOISE[::-1]
        file["soft"] = h5py.SoftLink("/own")
        file["far"] = h5py.ExternalLink("other.h5", "/group")
        file["chunked"] = h5py.ExternalLink("other.h5", "/chunked")
    check(mill, {"soft": NOISE[::-1], "far/flat": NOISE, "chunked": RAMP}, "data/in.h5")

    os.remove("out.h5")
    os.remove("data/other.h5")
    assert "link" in refusal(mill, "chunked", "data/in.h5")


def test_external_storage(mill):
    with h5py.File("in.h5", "w") as file:
        parts = [("a.raw", 16, 800), ("b.raw", 0, h5py.h5f.UNLIMITED)]
        file.create_dataset("x", data=NOISE, external=parts)
    check(mill, {"x": NOISE})

    os.remove("out.h5")
    os.truncate("b.raw", 100)
    assert "b.raw is cut short" in refusal(mill)


def write_virtual(options):
    """One source for each entry of `options`, beside the file, and a last row with none."""
    os.mkdir("data")
    layout = h5py.VirtualLayout((len(options) + 1, *RAMP.shape), "f4")
    for i, filters in enumerate(options):
        with h5py.File(f"data/{i}%.h5", "w") as file:
            file.create_dataset("part", data=RAMP + i, **filters)
        layout[i] = h5py.VirtualSource(f"{i}%%.h5", "part", RAMP.shape)[:37, :53]
    with h5py.File("data/in.h5", "w") as file:
        file.create_virtual_dataset("x", layout, fillvalue=-1)
    return np.stack([RAMP + i for i in range(len(options))] + [np.full_like(RAMP, -1)])


def test_virtual_sources_with_every_filter(mill):
    check(mill, {"x": write_virtual(list(FILTERS.values()))}, "data/in.h5")


def test_more_virtual_sources_than_descriptors(mill):
    expected = write_virtual([{}] * 200)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, limits[1]))
    try:
        check(mill, {"x": expected}, "data/in.h5")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_virtual_sources_by_number_and_in_the_same_file(mill):
    for i in range(3):
        with h5py.File(f"part{i}.h5", "w") as file:
            file["row"] = RAMP[i]
    space = h5py.h5s.create_simple((0, 53), (h5py.h5s.UNLIMITED, 53))
    space.select_hyperslab((0, 0), (h5py.h5s.UNLIMITED, 1), block=(1, 53))
    creation = creation_list()
    creation.set_virtual(space, b"part%b.h5", b"row", h5py.h5s.create_simple((53,)))
    with h5py.File("in.h5", "w") as file:
        h5py.h5d.create(file.id, b"numbered", h5py.h5t.IEEE_F32LE, space, dcpl=creation)
        file["own"] = RAMP
        layout = h5py.VirtualLayout((19, 53), "f4")
        layout[:] = h5py.VirtualSource(".", "own", RAMP.shape)[::2]
        file.create_virtual_dataset("strided", layout)
    check(mill, {"numbered": RAMP[:3], "strided": RAMP[::2]})


@pytest.mark.parametrize("loss", ["file", "dataset", "rows"])
def test_lost_virtual_source(mill, loss):
    write_virtual([{}] * 3)
    os.remove("data/1%.h5")
    if loss != "file":
        with h5py.File("data/1%.h5", "w") as file:
            file["part" if loss == "rows" else "renamed"] = RAMP[:5]
    message = refusal(mill, path="data/in.h5")
    assert "virtual source" in message and "1%.h5" in message


def test_virtual_dataset_that_maps_itself(mill):
    layout = h5py.VirtualLayout((4,), "f4")
    layout[:] = h5py.VirtualSource(".", "x", (4,))
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    assert "circle" in refusal(mill)


def test_file_that_a_writer_holds(mill):
    with h5py.File("in.h5", "w") as file:
        file["x"] = RAMP
        file.flush()
        check(mill, {"x": RAMP})


def test_file_cut_in_half(mill):
    with h5py.File("in.h5", "w") as file:
        file["x"] = NOISE
    os.truncate("in.h5", os.path.getsize("in.h5") // 2)
    assert "cut short" in refusal(mill)


@pytest.mark.parametrize("name, cause", [("fletcher32", "checksum"), ("gzip", "damaged")])
def test_damaged_chunk(mill, name, cause):
    with h5py.File("in.h5", "w") as file:
        dataset = file.create_dataset("x", data=NOISE, chunks=(19, 31), **FILTERS[name])
        offset = dataset.id.get_chunk_info_by_coord((19, 0)).byte_offset
    flip_byte("in.h5", offset + 100)
    message = refusal(mill, status=1)
    assert cause in message and "[19, 0]" in message


def test_damaged_index_is_not_taken_for_absent_chunks(mill):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("x", data=NOISE, chunks=(19, 31))
    flip_byte("in.h5", Path("in.h5").read_bytes().index(b"TREE\x01"))
    refusal(mill, status=1)


def test_chunk_that_decodes_short(mill):
    with h5py.File("in.h5", "w") as file:
        half = file.create_dataset("half", data=RAMP[:8], chunks=(8, 53), **FILTERS["blosc"])
        whole = file.create_dataset("x", (16, 53), "f4", chunks=(16, 53), **FILTERS["blosc"])
        whole.id.write_direct_chunk((0, 0), half.id.read_direct_chunk((0, 0))[1])
    assert "expected" in refusal(mill, status=1)


@pytest.mark.parametrize(
    "values, cause",
    [
        (np.array([b"ab", b"cd"]), ""),
        (np.zeros(3, "i4,f4"), "records"),
        (np.zeros(3, np.longdouble), "wider than float64"),
        (h5py.Empty("f4"), "null dataspace"),
    ],
    ids=["strings", "records", "long double", "null"],
)
def test_arrays_that_are_not_numbers(mill, values, cause):
    with h5py.File("in.h5", "w") as file:
        file["x"] = values
    assert cause in refusal(mill)


def test_missing_array_names_the_others(mill):
    with h5py.File("in.h5", "w") as file:
        file["run/t10"] = file["run/t2"] = RAMP
    assert "run/t2, run/t10" in refusal(mill, "run")


def test_netcdf_puts_its_checksum_first(mill):
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("y", 37)
        file.createDimension("z", 53)
        options = {"zlib": True, "shuffle": True, "fletcher32": True, "chunksizes": (9, 11)}
        file.createVariable("x", "i8", ("y", "z"), **options)[:] = NOISE
    check(mill, {"x": NOISE}, "in.nc")


def test_netcdf_variable_shorter_than_its_dimension(mill):
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("time", None)
        file.createVariable("long", "i4", ("time",))[:11] = np.arange(11)
        file.createVariable("short", "i4", ("time",), fill_value=-9, chunksizes=(4,))[:2] = [1, 2]
    check(mill, {"short": np.array([1, 2] + [-9] * 9, "i4")}, "in.nc")


def test_netcdf_variable_named_like_another_dimension(mill):
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("y", 37)
        file.createDimension("x", 53)
        file.createVariable("x", "f4", ("y",))[:] = RAMP[:, 0]
    source = {"files": "in.nc", "dataset": "x"}
    mill.run({"input": source, "output": {"path": "out.h5", "dataset": "copy"}})
    np.testing.assert_array_equal(read("out.h5", "copy"), RAMP[:, 0])
