"""Reading classic netCDF, against netCDF-C, SciPy and xarray."""

import json
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import scipy.io
import xarray as xr
from support import read

FORMATS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
VALUES = np.arange(7 * 3 * 5).reshape(7, 3, 5)


def assert_inputs(mill, cases, ranks=1):
    """Each case is an input and its values."""
    inputs = {f"a{i}": source | {"decode": False} for i, (source, _) in enumerate(cases)}
    job = {
        "inputs": inputs,
        "compute": "\n".join(
            f"{name}_ = {name}.values" if np.ndim(case[1]) else f"{name}_ = {name}"
            for name, case in zip(inputs, cases, strict=True)
        ),
        "output": {"path": "out.h5", "arrays": [f"{name}_" for name in inputs]},
    }
    mill.run(job, ranks=ranks)
    for name, (source, values) in zip(inputs, cases, strict=True):
        np.testing.assert_array_equal(read("out.h5", f"{name}_"), values, str(source), strict=True)


def write_types(path, kind, types, values=VALUES):
    with netCDF4.Dataset(path, "w", format=kind) as file:
        file.history = "long " * 40_000  # takes several reads
        for name, length in zip("tyx", (None, *values.shape[1:]), strict=True):
            file.createDimension(name, length)
        file.createVariable("scalar", "f8")[...] = 2.5
        for dtype in types:
            file.createVariable(f"record_{dtype}", dtype, ("t", "y", "x"))[:] = values
            file.createVariable(f"fixed_{dtype}", dtype, ("y", "x"))[:] = values[1]


@pytest.mark.parametrize("kind, ranks", list(zip(FORMATS, [1, 1, 3], strict=True)))
def test_types_in_records_and_outside(mill, kind, ranks):
    types = ["i1", "f8", "i2", "i4", "f4"] + (["u1", "u2", "u4", "i8", "u8"] * ("DATA" in kind))
    write_types("all.nc", kind, types)
    write_types("one.nc", kind, ["i2"])  # whose records have no padding
    cases = [
        ({"files": "all.nc", "dataset": "scalar"}, np.array(2.5)),
        ({"files": "one.nc", "dataset": "record_i2"}, VALUES.astype("i2")),
    ]
    for dtype in types:
        source, values = {"files": "all.nc", "dataset": f"record_{dtype}"}, VALUES.astype(dtype)
        cases += [
            (source, values),
            (source | {"select": "::-2, [2, 0], 3"}, values[::-2, [2, 0], 3]),
            (source | {"dataset": f"fixed_{dtype}"}, values[1]),
        ]
    assert_inputs(mill, cases, ranks)


def test_large_records_scipy_and_a_streamed_count(mill):
    wide = np.random.default_rng(1).integers(-99, 99, (5, 301, 257))
    many = wide.reshape(-1, 1, 5)
    write_types("wide.nc", FORMATS[1], ["i1", "f8"], wide)
    write_types("many.nc", FORMATS[1], ["i1", "f8"], many)
    with scipy.io.netcdf_file("scipy.nc", "w") as file:
        file.createDimension("t", None)
        file.createDimension("x", 5)
        file.createVariable("a", "h", ("t", "x"))[:7] = VALUES[:, 0]
        file.createVariable("b", "d", ("t",))[:7] = VALUES[:, 1, 1]
    content = Path("scipy.nc").read_bytes()
    Path("streamed.nc").write_bytes(content[:4] + b"\xff" * 4 + content[8:])
    cases = [
        ({"files": "wide.nc", "dataset": "record_f8"}, wide.astype("f8")),
        ({"files": "wide.nc", "dataset": "record_i1", "transpose": True}, wide.T.astype("i1")),
        ({"files": "many.nc", "dataset": "record_f8"}, many.astype("f8")),
        ({"files": "scipy.nc", "dataset": "a"}, VALUES[:, 0].astype("i2")),
        ({"files": "streamed.nc", "dataset": "b"}, VALUES[:, 1, 1].astype("f8")),
    ]
    assert_inputs(mill, cases)


def write_year(path, kind, year):
    with netCDF4.Dataset(path, "w", format=kind) as file:
        file.setncatts({"title": "Überblick", "levels": np.array([1, 2], "i2")})
        for name, length in {"time": None, "site": 3, "x": 5, "nv": 2, "letters": 4}.items():
            file.createDimension(name, length)
        time = file.createVariable("time", "f8", ("time",))
        time.setncatts(
            {"units": f"days since {year}-01-01", "calendar": "noleap", "bounds": "edges"}
        )
        time[:] = np.arange(7)
        file.createVariable("edges", "f8", ("time", "nv"))[:] = np.arange(7)[:, None] + [0, 1]
        file.createVariable("x", "f4", ("x",))[:] = np.arange(5) / 4
        names = np.array(["ab", "cdef", "g"], "S4").view("S1").reshape(3, 4)
        file.createVariable("name", "S1", ("site", "letters"))[:] = names
        tas = file.createVariable("tas", "i2", ("time", "site", "x"), fill_value=-99)
        tas.setncatts(
            {"scale_factor": year / 4000, "add_offset": 2.0, "units": "K", "coordinates": "name"}
        )
        tas[:] = np.ma.masked_equal(VALUES, 17)


def test_labels_and_packing_are_those_of_netcdf4(mill):
    for year, kind in enumerate(FORMATS, 2001):
        write_year(f"classic_{year}.nc", kind, year)
        write_year(f"four_{year}.nc", "NETCDF4", year)
    for family in ["four", "classic"]:
        source = {"files": f"{family}_*.nc", "combine": "concat", "axis": "time"}
        mill.run({"input": source, "output": {"path": f"{family}.zarr"}}, ranks=2)
    mill("verify", "job.yaml")
    found, four = (xr.load_dataset(f"{name}.zarr", engine="zarr") for name in ["classic", "four"])
    xr.testing.assert_equal(found, four)
    assert found.attrs["title"] == "Überblick" and found.attrs["levels"] == [1, 2]
    assert found.tas.attrs["units"] == "K"
    years = [
        xr.load_dataset(path, engine="netcdf4").tas for path in sorted(Path().glob("classic_*"))
    ]
    xr.testing.assert_allclose(found.tas, xr.concat(years, "time"))

    listing = json.loads(mill("info", "classic_2003.nc", "--json").stdout)
    tas = next(array for array in listing["arrays"] if array["dataset"] == "tas")
    assert (listing["format"], tas["dims"], tas["stored_bytes"]) == (
        "netcdf3",
        ["time", "site", "x"],
        210,
    )


def test_unwritten_floats_are_missing(mill):
    with netCDF4.Dataset("in.nc", "w", format=FORMATS[0]) as file:
        file.createDimension("x", 4)
        file.createVariable("a", "f4", ("x",))[:2] = [1, 2]
    mill.run({"input": {"files": "in.nc"}, "compute": "m = x.mean()", "output": {"path": "out.h5"}})
    assert read("out.h5", "m") == 1.5


@pytest.mark.parametrize(
    "damage, cause",
    [
        (
            lambda content: content[: content.rindex(VALUES.astype(">f8")[-1].tobytes()) + 119],
            "cut short",
        ),
        (lambda content: content[:100_000], "header is cut short"),
        (lambda content: content[:11] + b"\x07" + content[12:], "wrong tag"),
        (lambda content: content[:12] + b"\x7f" + content[13:], "damaged"),
        (lambda content: content.replace(b"x\0\0\0\0\0\0\5", b"x\0\0\0\0\0\0\6"), "overlap"),
    ],
    ids=["values", "header", "tag", "count", "length"],
)
def test_damage_is_named(mill, damage, cause):
    write_types("in.nc", FORMATS[0], ["i2", "f8"])
    Path("in.nc").write_bytes(damage(Path("in.nc").read_bytes()))
    job = {"input": {"files": "in.nc", "dataset": "scalar"}, "output": {"path": "out.h5"}}
    message = mill.run(job, status=2).stderr
    assert "in.nc" in message and cause in message


def test_nothing_is_added_to_a_classic_file(mill):
    write_types("in.nc", FORMATS[0], ["i2"])
    before = Path("in.nc").read_bytes()
    job = {
        "input": {"files": "in.nc", "dataset": "scalar"},
        "output": {"path": "in.nc", "dataset": "y"},
    }
    assert "choose another path" in mill.run(job, status=2).stderr
    assert Path("in.nc").read_bytes() == before
