"""Reading Zarr, versions 2 and 3."""

import gzip
import json
import os
from pathlib import Path

import numcodecs
import numpy as np
import pytest
import tensorstore
import zarr
from support import read
from zarr import codecs
from zarr.codecs import numcodecs as wrapped

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

RNG = np.random.default_rng(2)
VALUES = RNG.integers(0, 100, (11, 13, 6)).astype("i4")
REALS = RNG.normal(50, 9, VALUES.shape)
CHUNKS = (4, 6, 3)
LITTLE = {"name": "bytes", "configuration": {"endian": "little"}}
BIG = {"name": "bytes", "configuration": {"endian": "big"}}
GZIP = {"name": "gzip", "configuration": {"level": 1}}
CRC = {"name": "crc32c"}


def write(name, values=VALUES, version=3, chunks=CHUNKS, **options):
    group = zarr.open_group("in.zarr", zarr_format=version)
    array = group.create_array(
        name, shape=values.shape, dtype=values.dtype, chunks=chunks, **options
    )
    array[...] = values
    return array


def edit(name, **members):
    folder = Path("in.zarr", name)
    path = folder / "zarr.json" if (folder / "zarr.json").exists() else folder / ".zarray"
    path.write_text(json.dumps(json.loads(path.read_text()) | members))


def copy(mill, dataset, status=0):
    source = {"files": "in.zarr", "dataset": dataset, "decode": False}
    return mill.run({"input": source, "output": {"path": "out.h5"}}, status=status)


def check(mill, expected):
    """Copies all the named arrays in one run, and compares their types and bits."""
    copy(mill, list(expected))
    for name, values in expected.items():
        little = np.asarray(values).astype(values.dtype.newbyteorder("<"))
        found = read("out.h5", name)
        np.testing.assert_array_equal(found, little, strict=True, err_msg=name)
        assert found.tobytes() == little.tobytes(), name


def check_like_zarr(mill):
    check(mill, {name: array[...] for name, array in zarr.open_group("in.zarr").arrays()})


def refusal(mill, status):
    message = copy(mill, "x", status).stderr
    assert "in.zarr" in message and not Path("out.h5").exists()
    return message


def test_v2_compressors(mill):
    configs = [
        *({"id": name} for name in "zlib gzip zstd lz4 bz2 lzma".split()),
        *({"id": name} for name in "crc32c crc32 adler32 fletcher32".split()),
        {"id": "crc32", "location": "end"},
        {"id": "crc32c", "location": "start"},
        {"id": "lzma", "format": 2},
        {"id": "zstd", "checksum": True},
        *({"id": "blosc", "cname": name} for name in "blosclz lz4hc zlib zstd".split()),
        {"id": "blosc", "shuffle": 2},
    ]
    write("raw", version=2, compressors=None)
    for i, config in enumerate(configs):
        write(f"{config['id']}_{i}", version=2, compressors=numcodecs.get_codec(config))
    check_like_zarr(mill)


def test_v2_filters(mill):
    single = REALS.astype("f4")
    cases = {
        "shuffle": (VALUES, [numcodecs.Shuffle(4)]),
        "delta": (VALUES, [numcodecs.Delta("<i4", "<i2")]),
        "delta_big": (VALUES.astype(">i4"), [numcodecs.Delta(">i4")]),
        "delta_wraps": (VALUES.astype("u1"), [numcodecs.Delta("u1")]),
        "delta_real": (single, [numcodecs.Delta("<f4")]),
        "scaled": (REALS, [numcodecs.FixedScaleOffset(50.1, 10, "<f8", "<i2")]),
        "scaled_single": (single, [numcodecs.FixedScaleOffset(0.3, 7, "<f4")]),
        "scaled_whole": (VALUES, [numcodecs.FixedScaleOffset(-5, 0.3, "<i4", "u1")]),
        "quantized": (REALS, [numcodecs.Quantize(1, "<f8", "<f2")]),
        "rounded": (single, [numcodecs.BitRound(5)]),
        "cast": (REALS, [numcodecs.AsType(">f4", "<f8")]),
        "bits": (VALUES > 50, [numcodecs.PackBits()]),
        "several": (VALUES, [numcodecs.Delta("<i4"), numcodecs.Shuffle(4), numcodecs.CRC32()]),
    }
    for name, (values, filters) in cases.items():
        write(name, values, version=2, filters=filters)
    write("fortran", version=2, filters=[numcodecs.Delta("<i4")], order="F")
    check_like_zarr(mill)


def test_v3_codecs(mill):
    compressors = [
        [],
        [codecs.GzipCodec()],
        [codecs.ZstdCodec(checksum=True)],
        [codecs.BloscCodec(shuffle="bitshuffle"), codecs.Crc32cCodec()],
        [codecs.Crc32cCodec(), codecs.GzipCodec(), codecs.ZstdCodec()],
        [wrapped.Shuffle(elementsize=4), wrapped.Zlib(), wrapped.Adler32()],
        [wrapped.LZ4(), wrapped.Fletcher32()],
        [wrapped.BZ2(), wrapped.CRC32()],
        [wrapped.LZMA()],
    ]
    for i, chain in enumerate(compressors):
        write(f"bytes_{i}", compressors=chain)
    write("delta", filters=[wrapped.Delta(dtype="<i4", astype="<i2")])
    write("scaled", REALS, filters=[wrapped.FixedScaleOffset(offset=3, scale=9, astype="<i2")])
    write("rounded", REALS, filters=[wrapped.BitRound(keepbits=6)])
    write("big", serializer=codecs.BytesCodec(endian="big"))
    check_like_zarr(mill)


@pytest.mark.parametrize("version", [2, 3])
def test_types_orders_and_keys(mill, version):
    for code in "? i1 >i2 <u4 >u8 <f2 >f4 <f8 <c8 >c16".split():
        values = (REALS * (1 + 2j if "c" in code else 1)).astype(code)
        write(values.dtype.name, values, version)
    for style in ["v2"] if version == 2 else ["v2", "default"]:
        for word, separator in ("dot", "."), ("slash", "/"):
            keys = {"name": style, "separator": separator}
            write(f"{style}_{word}", version=version, chunk_key_encoding=keys)
            write(f"{style}_{word}_scalar", np.array(2.5), version, (), chunk_key_encoding=keys)
    if version == 2:
        write("fortran", version=2, order="F")
    else:
        write("turned", filters=[codecs.TransposeCodec(order=(1, 2, 0))])
    check_like_zarr(mill)


def test_missing_chunks_and_spellings_of_fill(mill):
    fills = [
        (2, ">i2", -2, -2),
        (2, "i4", None, 0),
        (2, "i4", 0.0, 0),
        (2, "f4", "-Infinity", -np.inf),
        (2, "f8", float("nan"), np.nan),
        (2, ">c8", [1.5, "Infinity"], complex(1.5, np.inf)),
        (3, "u8", 2**64 - 1, 2**64 - 1),
        (3, "i8", -(2**63), -(2**63)),
        (3, "?", True, True),
        (3, "f2", "NaN", np.nan),
        (3, "f4", "0x7fc00001", np.array(0x7FC00001, "u4").view("f4")),
        (3, "f8", -0.0, -0.0),
    ]
    zarr.open_group("in.zarr")
    expected = {}
    for i, (version, code, spelling, fill) in enumerate(fills):
        options = {"shape": (5,), "chunks": (2,), "dtype": code, "zarr_format": version}
        zarr.create_array(f"in.zarr/x{i}", **options)[2:4] = 1
        edit(f"x{i}", fill_value=spelling)
        expected[f"x{i}"] = np.full(5, fill, code)
        expected[f"x{i}"][2:4] = 1
    check(mill, expected)


def test_times_are_their_integers(mill):
    times = np.array(["2001-02-03T04:05:06.000000007", "NaT", "1950-01-01"], "M8[ns]")
    write("x", times, chunks=(1,))
    check(mill, {"x": times.view("i8")})


def test_lenient_metadata(mill):
    write("x", compressors=[codecs.Crc32cCodec()], filters=[codecs.TransposeCodec(order=(2, 1, 0))])
    edit(
        "x",
        codecs=[{"name": "transpose", "configuration": {"order": "F"}}, LITTLE, "crc32c"],
        chunk_key_encoding={"name": "default"},
        extra={"must_understand": False},
        attributes={"a": float("nan"), "b": 2**70, "c": "\0\ud800", "d": [-float("inf")]},
    )
    path = Path("in.zarr/x/zarr.json")
    path.write_text("\ufeff" + path.read_text(), "utf-8")
    check(mill, {"x": VALUES})


def test_consolidated_metadata_may_be_stale(mill):
    write("old")
    zarr.consolidate_metadata("in.zarr")
    zarr.create_array("in.zarr/x", data=VALUES)
    check(mill, {"x": VALUES})


def test_array_inside_a_store_by_its_path(mill):
    write("group/x")
    mill.run({"input": {"files": "in.zarr/group/x/"}, "output": {"path": "out.h5", "dataset": "x"}})
    np.testing.assert_array_equal(read("out.h5", "x"), VALUES)


def test_streams_in_several_parts(mill):
    whole = VALUES.tobytes()
    for name, codec in ("gzip", numcodecs.GZip()), ("zstd", numcodecs.Zstd()):
        write(name, version=2, chunks=VALUES.shape, compressors=codec)
        parts = codec.encode(whole[:1000]) + codec.encode(whole[1000:])
        Path("in.zarr", name, "0.0.0").write_bytes(parts)
    check(mill, {"gzip": VALUES, "zstd": VALUES})


def transpose(*order):
    return {"name": "transpose", "configuration": {"order": order}}


def sharding(shape, inner, index=(LITTLE, CRC), location="end"):
    options = {"codecs": inner, "index_codecs": index, "index_location": location}
    return {"name": "sharding_indexed", "configuration": {"chunk_shape": shape, **options}}


def write_sharded(name, chain, shard=(8, 12, 6)):
    """Written by TensorStore, with absent inner chunks and an absent shard."""
    zarr.open_group("in.zarr")
    values = VALUES.copy()
    values[:4, :6] = values[8:, 12:] = -1
    metadata = {
        "shape": values.shape,
        "data_type": "int32",
        "fill_value": -1,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": shard}},
        "codecs": chain,
    }
    store = {"driver": "file", "path": os.path.abspath(f"in.zarr/{name}")}
    spec = json.loads(json.dumps({"driver": "zarr3", "kvstore": store, "metadata": metadata}))
    tensorstore.open(spec, create=True).result().write(values).result()
    return values


def test_shards(mill):
    chains = {
        "plain": [sharding(CHUNKS, [LITTLE])],
        "start": [sharding(CHUNKS, [BIG, GZIP], location="start")],
        "bare_index": [sharding(CHUNKS, [LITTLE, CRC], index=[BIG])],
        "turned_inside": [sharding(CHUNKS, [transpose(2, 0, 1), LITTLE])],
        "turned_before": [transpose(1, 2, 0), sharding((6, 3, 4), [LITTLE])],
        "turned_twice": [transpose(1, 2, 0), sharding((6, 3, 4), [transpose(0, 2, 1), LITTLE])],
        "nested": [sharding(CHUNKS, [transpose(1, 0, 2), sharding((3, 2, 1), [LITTLE, GZIP])])],
    }
    expected = {name: write_sharded(name, chain) for name, chain in chains.items()}
    expected["many"] = write_sharded("many", [sharding((1, 2, 3), [LITTLE])], shard=(2, 2, 6))

    for name in "wrapped", "wrapped_too":
        expected[name] = write_sharded(name, chains["nested"])
        edit(name, codecs=chains["nested"] + [GZIP])
        for path in Path("in.zarr", name).glob("c/*/*/*"):
            path.write_bytes(gzip.compress(path.read_bytes()))
    check(mill, expected)


def test_large_unfiltered_chunks(mill):
    values = RNG.integers(1, 2**31, (2300, 2010), "i4")
    values[1101:2202, :2001] = 0
    options = {"version": 2, "chunks": (1101, 2001), "compressors": None, "fill_value": 0}
    write("rows", values, **options)
    write("columns", values, order="F", **options)
    check(mill, {"rows": values, "columns": values})


@pytest.mark.parametrize(
    "members, cause",
    [
        ({"codecs": [LITTLE, {"name": "zfpy"}]}, "zfpy"),
        ({"codecs": [sharding((3, 6, 3), [LITTLE])]}, "do not divide"),
        ({"codecs": [transpose(0, 0, 1), LITTLE]}, "transpose"),
        ({"data_type": "bfloat16"}, "bfloat16"),
        ({"chunk_grid": {"name": "rectilinear"}}, "rectilinear"),
        ({"storage_transformers": [{"name": "manifest"}]}, "manifest"),
        ({"novelty": {}}, "novelty"),
        ({"fill_value": None}, "fill_value"),
        ({"fill_value": 2**31}, "fill_value"),
        ({"shape": [2**40, 2**40, 1]}, "too large"),
    ],
)
def test_refused_metadata(mill, members, cause):
    write("x")
    edit("x", **members)
    assert cause in refusal(mill, 2)


def test_metadata_cut_in_half(mill):
    write("x")
    os.truncate("in.zarr/x/zarr.json", 200)
    assert "not valid JSON" in refusal(mill, 2)


@pytest.mark.parametrize("dtype, cause", [("U3", ""), ("i4,f4", "records")])
def test_arrays_that_are_not_numbers(mill, dtype, cause):
    write("x", np.ones(4, dtype), version=2, chunks=(2,))
    assert cause in refusal(mill, 2)


def cut_in_half(path):
    os.truncate(path, path.stat().st_size // 2)


def flip_byte(path):
    content = bytearray(path.read_bytes())
    content[-9] ^= 1
    path.write_bytes(content)


def break_link(path):
    path.unlink()
    path.symlink_to("elsewhere")


@pytest.mark.parametrize(
    "options, damage, cause",
    [
        ({}, cut_in_half, "zstd"),
        ({}, lambda path: os.truncate(path, 0), "empty"),
        ({}, lambda path: os.truncate(path, 2**33), "expected"),
        ({}, break_link, "link"),
        ({"compressors": None}, cut_in_half, "expected"),
        ({"compressors": codecs.BloscCodec()}, cut_in_half, "blosc"),
        ({"compressors": codecs.Crc32cCodec()}, flip_byte, "checksum"),
        ({"shards": (8, 12, 6)}, flip_byte, "index"),
        ({"shards": (8, 12, 6)}, cut_in_half, "index"),
    ],
)
def test_damaged_chunk(mill, options, damage, cause):
    write("x", **options)
    damage(Path("in.zarr/x/c/1/0/0"))
    message = refusal(mill, 1)
    assert "c/1/0/0" in message and cause in message
