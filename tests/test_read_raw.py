"""Inputs that the job describes: files of bare values, and attributes."""

from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import zarr
from support import read

VALUES = np.arange(-210, 210).reshape(12, 5, 7)


def store_all(mill, inputs, ranks=1):
    job = {
        "inputs": inputs,
        "compute": "\n".join(f"{name}_ = {name}" for name in inputs),
        "output": {"path": "out.h5", "arrays": [f"{name}_" for name in inputs]},
    }
    result = mill.run(job, ranks=ranks)
    mill("verify", "job.yaml")
    return {name: read("out.h5", f"{name}_") for name in inputs}, result.stderr


def refusal(mill, source):
    return mill.run({"input": source, "output": {"path": "out.h5"}}, status=2).stderr


@pytest.mark.parametrize("ranks", [1, 3])
def test_raw_reads_as_memmap(mill, ranks):
    inputs, expected = {}, {}
    layouts = [
        ("int16", [-1, 5, 7], 0, "C"),
        (">i2", [12, -1, 7], 3, "F"),
        (">f8", [12, 5, 7], 129, "C"),
        (">c8", [12, 5, -1], 0, "F"),
        ("<f2", [-1], 1, "C"),
        (">u1", [35, 12], 0, "F"),
    ]
    for i, (dtype, shape, offset, order) in enumerate(layouts):
        Path(f"{i}.bin").write_bytes(
            b"\x93NUMPY".ljust(offset)[:offset] + VALUES.astype(dtype).tobytes()
        )
        raw = {"dtype": dtype, "shape": shape, "offset": offset, "order": order}
        inputs[f"a{i}"] = {"files": f"{i}.bin", "raw": raw}
        whole = np.empty(VALUES.size).reshape(shape).shape
        expected[f"a{i}"] = np.memmap(f"{i}.bin", dtype, "r", offset, whole, order)
    for i, part in enumerate(np.split(VALUES.astype("i4"), [5, 5, 6])):
        part.tofile(f"part_{i}.dat")
    raw = {"dtype": "int32", "shape": [-1, 5, 7]}
    inputs["joined"] = {"files": "part_*.dat", "raw": raw, "combine": "concat", "axis": 0}
    inputs["picked"] = inputs["a1"] | {"select": "::-3, [4, 0], 2"}
    expected |= {"joined": VALUES.astype("i4"), "picked": expected["a1"][::-3, [4, 0], 2]}

    found, _ = store_all(mill, inputs, ranks)
    for name, values in expected.items():
        native = np.asarray(values, values.dtype.newbyteorder("<"))
        np.testing.assert_array_equal(found[name], native, strict=True)


def test_raw_with_steps_for_each_file(mill):
    for i in range(2):
        (VALUES + i).astype("i2").tofile(f"r{i}.bin")
    source = {"files": "r*.bin", "raw": {"dtype": "int16", "shape": [-1, 35]}, "dims": ["t", "c"]}
    steps = [{"scale": {"factor": 2}}]
    mill.run({"input": source, "steps": steps, "output": {"path": "{stem}.zarr"}})
    np.testing.assert_array_equal(read("r1.zarr", "data"), 2 * (VALUES + 1).reshape(-1, 35))


@pytest.mark.parametrize(
    "raw, more, cause",
    [
        (
            {"shape": [-1, 11]},
            {},
            "x.bin has 840 bytes, which for int16 of shape [-1, 11] is 4 too many",
        ),
        ({"shape": [400]}, {}, "40 too many"),
        ({"shape": [420], "offset": 2}, {}, "2 too few"),
        ({"shape": [-1], "offset": 900}, {}, "60 too few"),
        ({"shape": [-1], "offset": 840}, {}, "empty"),
        ({"shape": [-1, -1]}, {}, "one may be -1"),
        ({"shape": [-1], "dtype": ">S4"}, {}, "a type of numbers"),
        ({"shape": [-1]}, {"dataset": "x"}, "dataset has no meaning with raw"),
        ({"shape": [-1]}, {"files": "."}, "not a file"),
    ],
)
def test_raw_refusals(mill, raw, more, cause):
    VALUES.astype("i2").tofile("x.bin")
    assert cause in refusal(mill, {"files": "x.bin", "raw": {"dtype": "int16"} | raw} | more)


def write_snapshots(count):
    for i in range(count):
        with h5py.File(f"s{i}.h5", "w") as file:
            file["u"] = VALUES + i
            file.attrs.update(time=0.25 * i, title="channel")
            file["u"].attrs["table"] = VALUES[i].astype(">i2")
            file.create_group("flow").attrs["ragged"] = np.arange(i + 1)
        with netCDF4.Dataset(f"s{i}.nc", "w") as file:
            file.step = np.int32(i)
        group = zarr.open_group(f"s{i}.zarr", mode="w", zarr_format=2 + i % 2)
        group.attrs["time"] = i / 2 if i else 0
        group.create_group("flow").attrs["on"] = bool(i % 2)
        group.create_array("u", data=VALUES).attrs["box"] = [i, 7]


@pytest.mark.parametrize("ranks", [1, 4])
def test_attributes_of_roots_groups_and_arrays(mill, ranks):
    write_snapshots(3)
    h5, nc, zr = ({"files": f"s?.{end}", "combine": "stack"} for end in ["h5", "nc", "zarr"])
    i = np.arange(3)
    cases = {
        "time": (h5 | {"attribute": "time"}, 0.25 * i),
        "table": (h5 | {"dataset": "u*", "attribute": "table"}, VALUES[:3].astype("i2")),
        "ragged": (
            h5 | {"dataset": "flow", "attribute": "ragged", "combine": "concat", "axis": 0},
            np.array([0, 0, 1, 0, 1, 2]),
        ),
        "one": ({"files": "s2.h5", "attribute": "time"}, np.array(0.5)),
        "step": (nc | {"attribute": "step"}, i.astype("i4")),
        "mixed": (zr | {"attribute": "time"}, i / 2),
        "on": (zr | {"dataset": "flow", "attribute": "on"}, i % 2 == 1),
        "box": (zr | {"dataset": "u", "attribute": "box", "select": "0"}, i),
    }
    found, messages = store_all(mill, {name: case[0] for name, case in cases.items()}, ranks)
    for name, (_, values) in cases.items():
        np.testing.assert_array_equal(found[name], values, strict=True)
    assert "disagree" not in messages


def test_attribute_names_the_result_and_verify_sees_a_new_value(mill):
    write_snapshots(2)
    source = {"files": "s?.h5", "attribute": "time", "combine": "stack"}
    mill.run({"input": source, "output": {"path": "out.zarr"}})
    np.testing.assert_array_equal(read("out.zarr", "time"), [0, 0.25])
    with h5py.File("s1.h5", "a") as file:
        file.attrs["time"] = 9.0
    mill("verify", "job.yaml", status=1)


@pytest.mark.parametrize(
    "keys, cause",
    [
        ({"attribute": "tmie"}, "s0.h5 has no attribute 'tmie'; it has time, title"),
        ({"attribute": "title"}, "is text"),
        ({"attribute": "time", "dataset": "w"}, "has no array 'w'"),
        ({"attribute": "ragged", "dataset": "flow"}, "s1.h5: flow@ragged: its shape is [2]"),
    ],
)
def test_attribute_refusals(mill, keys, cause):
    write_snapshots(2)
    assert cause in refusal(mill, {"files": "s?.h5", "combine": "stack"} | keys)
