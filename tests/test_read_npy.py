"""Reading .npy files, and telling formats apart."""

import os
from pathlib import Path

import numpy as np
import pytest
from support import read

VALUES = np.arange(-30, 30).reshape(3, 4, 5)


def copy(mill, path="in.npy", status=0):
    job = {"input": {"files": path}, "output": {"path": "out.h5", "dataset": "x"}}
    return mill.run(job, status=status)


def write_by_hand(header, data=b""):
    text = header.encode()
    Path("in.npy").write_bytes(b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text + data)


@pytest.mark.parametrize(
    "version, values",
    [
        ((1, 0), np.asfortranarray(VALUES.astype(">i2"))),
        ((2, 0), (VALUES * (1 + 2j)).astype(">c8")),
        ((3, 0), VALUES.astype("<f2")),
        ((1, 0), VALUES.ravel() > 0),
        ((1, 0), np.array(2**64 - 1, "u8")),
    ],
    ids=["fortran", "complex", "float16", "bool", "scalar"],
)
def test_versions_and_types(mill, version, values):
    with open("in.npy", "wb") as file:
        np.lib.format.write_array(file, values, version)
    copy(mill)
    expected = values.astype(values.dtype.newbyteorder("<"))
    np.testing.assert_array_equal(read("out.h5", "x"), expected, strict=True)


def test_header_from_python_2_without_alignment(mill):
    header = """{"shape": (3L, 20L), "fortran_order": False, "descr": '<i8'} \n"""
    write_by_hand(header, VALUES.tobytes())
    copy(mill)
    np.testing.assert_array_equal(read("out.h5", "x"), VALUES.reshape(3, 20))


@pytest.mark.parametrize(
    "descr, shape, cause",
    [
        ("'<i8'", "(61,)", "cut short"),
        ("'<i8'", "(4294967296, 4294967296)", "too large"),
        ("'<i8'", "(-1,)", "damaged"),
        ("[('a', '<i4'), ('b]', '<f4')]", "(2,)", "records"),
        ("'|O'", "(2,)", "pickled"),
    ],
)
def test_refused_headers(mill, descr, shape, cause):
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}\n"
    write_by_hand(header, VALUES.tobytes())
    message = copy(mill, status=2).stderr
    assert "in.npy" in message and cause in message


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda path: np.savez(path, x=VALUES), "zip"),
        (lambda path: Path(path).touch(), "empty"),
        (lambda path: Path(path).write_text("1,2,3\n" * 999), "not an HDF5"),
        (os.mkdir, "not a Zarr store"),
        (os.mkfifo, "neither a file nor a folder"),
    ],
    ids=["npz", "empty", "text", "folder", "pipe"],
)
def test_other_things_are_named(mill, make, cause):
    make("in.npz")
    message = copy(mill, "in.npz", status=2).stderr
    assert "in.npz" in message and cause in message
