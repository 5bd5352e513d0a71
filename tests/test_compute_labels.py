"""The results of `compute` have the dimensions and coordinates that xarray gives the same lines."""

import warnings
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from climate import OUTPUTS, concat, families, joined, load, opened, sample, save, timed
from support import read


def job(inputs, lines, format="zarr3"):
    """Stores each line's name in a group of its own."""
    output = {"path": OUTPUTS[format], "format": format, "dataset": "{array}/result"}
    text = "".join(f"{name} = {line}\n" for name, line in lines.items())
    return {"inputs": inputs, "compute": text, "output": output | {"arrays": list(lines)}}


def tas(path):
    return {"files": path, "dataset": "tas"}


def results(lines, format="zarr3", **options):
    for name in lines:
        with warnings.catch_warnings(action="ignore"):  # of groups without consolidated metadata
            yield name, load(OUTPUTS[format], group=name, **options)


def assert_like(found, expected, name):
    """A coordinate has its axes in the order of its array, where xarray keeps its own."""
    assert found.dims == expected.dims, name
    assert set(found.coords) == set(expected.coords), name
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4, err_msg=name)
    for key, coordinate in expected.coords.items():
        wanted = coordinate.variable.transpose(*found.dims, missing_dims="ignore")
        if wanted.dtype.kind in "TU":
            wanted = wanted.astype(object)
        assert found[key].variable.equals(wanted), (name, key, found[key].variable, wanted)


def check(mill, inputs, arrays, lines, format="zarr3", ranks=1):
    messages = mill.run(job(inputs, lines, format), ranks=ranks).stderr
    names = {"np": np, "xr": xr} | {name: array.rename(name) for name, array in arrays.items()}
    for name, found in results(lines, format):
        with warnings.catch_warnings(action="ignore"):  # of defaults that xarray will change
            exec(f"{name} = {lines[name]}", names)
        assert_like(found["result"], names[name], name)
    return messages


def refusal(mill, inputs, line):
    return mill.run(job(inputs, {"y": line}), status=2).stderr


ONE_ARRAY = {
    "point": "x.isel(time=1, lat=-1)",
    "dropped": "x.isel(time=1, lat=-1, drop=True)",
    "half_dropped": "x.isel(lat=0, drop=True)",
    "picked": "x[::-2, [2, 0, 0], 1:2]",
    "turned": "x.transpose('lon', 'time', 'lat')",
    "squeezed": "x[:1, :, 3:4].squeeze()",
    "repeated": "x.expand_dims(member=2, axis=1)",
    "named": "x.expand_dims(member=[10, 20, 30])",
    "promoted": "x.expand_dims('height')",
    "back": "x.isel(time=2).expand_dims('time', axis=-1)",
    "mean": "x.mean('time')",
    "spread": "x.std(('lat', 'time'))",
    "kept": "x.max('lat', keepdims=True)",
    "total": "x.sum()",
    "anomaly": "x - x.mean('time')",
    "reordered": "x.mean('time').T - x",
    "outer": "x[0, 0] * x[:, 1, 1]",
    "conflict": "x.isel(time=0) - x.isel(time=1)",
    "agreement": "x.isel(time=1) * x.isel(time=1, lat=0)",
    "against_one": "x - x.isel(lat=2)",
    "by_position": "x * np.arange(5)",
    "masked": "xr.where(x[0] > 280, x, x[:, 0])",
    "rolled": "x.roll(lon=2)",
    "rolled_with": "x.roll(time=-5, lat=1, roll_coords=True)",
    "edge": "x.pad(time=(2, 1), mode='edge')",
    "reflected": "x.pad(lat=(1, 7), lon=2, mode='reflect')",
    "symmetric": "x.pad(lat=(4, 2), mode='symmetric')",
    "wrapped": "x.pad(lon=(6, 3), mode='wrap')",
    "gaps": "x.pad(lon=(1, 2))",
    "warmest": "x.idxmax('lat')",
}


@pytest.mark.sanitize
@families
def test_coordinates_follow_one_array(mill, format):
    files = [save(sample(0, 3), "a.nc"), save(sample(3, 2), "b.nc")]
    x = joined(files)["tas"]
    assert "warning" not in check(mill, {"x": concat(files)}, {"x": x}, ONE_ARRAY, format)


@pytest.mark.sanitize
def test_concatenation(mill):
    later = sample(4, 2)
    for name in "time", "time_bnds":  # the same times in other units
        later[name] = later[name].copy(data=(later[name].values - 2) * 24)
    later["time"].attrs["units"] = "hours since 2001-01-03"
    files = {"a": save(sample(0, 4), "a.nc"), "b": save(later, "b.nc")}
    lines = {
        "longer": "xr.concat([a, b], 'time')",
        "mixed": "xr.concat([b[:, 0].T, a[::-1, 0]], 'time')",
        "members": "xr.concat([a, 2 * a], 'member')",
        "points": "xr.concat([a.isel(time=3), b.isel(time=0), a.isel(time=0)], 'time')",
        "differing": "xr.concat([a.isel(lat=0), a.isel(lat=2)], 'band')",
        "labelled": "xr.concat([a[:, 0], a[:, 1], a[:, 2]], a.lat)",
        "uneven": "xr.concat([a[:, 0], a[:, 1:]], 'lat')",
        "pieces": "xr.concat([a[:, 2:], a[:, :2]], 'lat')",
    }
    arrays = {name: load(path)["tas"] for name, path in files.items()}
    check(mill, {name: tas(path) for name, path in files.items()}, arrays, lines, ranks=3)

    found = dict(results(lines))
    assert found["longer"]["time_bnds"].equals(joined(files.values())["time_bnds"])
    assert found["longer"]["time"].encoding["units"] == "days since 2001-01-01"
    np.testing.assert_array_equal(found["pieces"]["lat_bnds"], [[40, 50], [-35, -25], [-5, 5]])


def test_an_axis_kept_by_keepdims_broadcasts(mill):
    x = load(save(sample(), "a.nc"))["tas"]
    lines = {"y": "x.mean(axis=0, keepdims=True) - x", "z": "x / x.std('lon', keepdims=True).T"}
    mill.run(job({"x": tas("a.nc")}, lines))
    found = dict(results(lines))
    assert_like(found["y"]["result"], (x.mean("time") - x).transpose(*x.dims), "y")
    assert_like(found["z"]["result"], x / x.std("lon"), "z")
    assert "(time: 1, lat: 3, lon: 5)" in refusal(mill, {"x": tas("a.nc")}, "x - x[:1]")


def test_dimension_coordinates_must_agree_but_for_rounding(mill):
    a = sample().assign_coords(lon=np.arange(5) * 0.1)
    rounded = a.assign_coords(lon=a["lon"].astype("f4"), height=10.0)
    rounded["time"] = a["time"].copy(data=a["time"].values * 24)
    rounded["time"].attrs["units"] = "hours since 2001-01-01"
    inputs = {"a": tas(save(a, "a.nc")), "b": tas(save(rounded, "b.nc"))}
    mill.run(job(inputs, {"y": "a + b"}))
    x = load("a.nc")["tas"]
    assert_like(dict(results(["y"]))["y"]["result"], (2 * x).drop_vars("height"), "y")

    save(a.assign_coords(lon=a["lon"] + [0, 0, 0.01, 0, 0]), "b.nc")
    message = refusal(mill, inputs, "a + b")
    assert "'lon'" in message and "0.21 at position 2, not 0.2" in message
    assert "'lon'" in refusal(mill, inputs, "xr.concat([a, b], 'member')")
    assert "'time'" in refusal(mill, {"a": inputs["a"]}, "a[1:] - a[:-1]")

    a["time"].attrs["calendar"] = "360_day"
    save(a, "b.nc")
    assert "calendar" in refusal(mill, inputs, "a + b")


def test_a_coordinate_larger_than_the_budget_is_compared(mill):
    count = 3_000_000
    for name, last in ("a", count - 1), ("b", count - 1), ("c", count):
        time = np.append(np.arange(count - 1.0), last)
        save(xr.Dataset({"tas": ("t", np.ones(count, "i1"))}, {"t": time}), f"{name}.nc")
    total = job({"a": tas("a.nc"), "b": tas("b.nc")}, {"y": "(a + b).sum()"})
    total["resources"] = {"memory": "16MiB"}
    mill.run(total)
    assert read("out3.zarr", "y/result") == 2 * count
    total["inputs"]["b"] = tas("c.nc")
    assert f"at position {count - 1}" in mill.run(total, "--overwrite", status=2).stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("x + np.ones(4)", ["(time: 4, lat: 3, lon: 5)", "(4,)"]),
        ("x[0] + np.ones((4, 3, 5))", ["(lat: 3, lon: 5)", "(4, 3, 5)"]),
        ("x[:, :, :1] + np.ones(5)", ["lon: 1", "(5,)"]),
        ("xr.concat([x, x[:, :2]], 'time')", ["lat: 3", "lat: 2"]),
        ("xr.concat([x[0], x.isel(time=1, drop=True)], 'time')", ["'time'", "array 2 has none"]),
        ("(x[0] + x.mean('time', keepdims=True)).idxmax('time')", ["has no coordinate"]),
        ("x.expand_dims('lat')", ["'lat' already"]),
        ("x.expand_dims('zone')", ["'zone' already"]),
    ],
)
def test_what_does_not_fit_is_refused(mill, line, words):
    message = refusal(mill, {"x": tas(save(sample(), "a.nc"))}, line)
    assert all(word in message for word in [*words, "job.yaml:"]), message


def test_file_names_of_a_stack_are_carried_and_not_compared(mill):
    inputs = {}
    for name, first in ("u", 0), ("v", 2):
        for run in range(2):
            save((sample() + first + run)[["tas"]], f"{name}{run}.nc")
        inputs[name] = tas(f"{name}?.nc") | {"combine": "stack", "axis": "run"}
    lines = {"y": "v - u", "one": "u[1]", "both": "xr.concat([u, v], 'run')", "z": "u[1] - u[0]"}
    mill.run(job(inputs, lines))
    found = dict(results(lines))
    np.testing.assert_allclose(found["y"]["result"], 2, rtol=1e-4)
    assert [Path(p).name for p in found["y"]["run"].values] == ["v0.nc", "v1.nc"]
    assert [Path(p).stem for p in found["both"]["run"].values] == ["u0", "u1", "v0", "v1"]
    assert Path(found["one"]["run"].item()).name == "u1.nc"
    assert "run" not in found["z"].variables


def test_packed_coordinates_keep_their_bits_until_they_are_mixed(mill):
    for path, scale in ("a.nc", 0.5), ("b.nc", 0.25):
        data = sample(0, 2).assign_coords(lon=np.arange(5) * 1.5 + (path == "b.nc") * 10)
        packing = {"dtype": "i2", "scale_factor": scale, "_FillValue": -1}
        save(data.drop_vars("cell"), path, encoding={"lon": packing})
    lines = {"same": "xr.concat([a, a], 'lon')", "mixed": "xr.concat([a, b], 'lon')"}
    arrays = {name: load(f"{name}.nc")["tas"] for name in "ab"}
    check(mill, {name: tas(f"{name}.nc") for name in "ab"}, arrays, lines)
    assert read("out3.zarr", "same/lon").tolist() == [0, 3, 6, 9, 12] * 2
    assert read("out3.zarr", "mixed/lon").dtype == "f8"


def test_padding_leaves_gaps_in_integer_times(mill):
    time = np.array(["2001-01-01", "2001-01-03"], "M8[ns]")
    x = load(save(xr.Dataset({"tas": ("time", [1.0, 2])}, {"time": time}), "a.nc"))["tas"]
    check(mill, {"x": tas("a.nc")}, {"x": x}, {"y": "x.pad(time=(1, 2))"})


def test_times_of_a_calendar_without_a_missing_date_get_no_gaps(mill):
    inputs = {"x": tas(save(sample(), "a.nc"))}
    for line in "x.pad(time=1)", 'x.pad(time=1, mode="mean")':
        assert "calendar noleap has no missing date" in refusal(mill, inputs, line)


def test_character_coordinates_are_compared_and_joined(mill):
    for path, names in ("a.nc", [b"ab", b"c"]), ("b.nc", [b"ab", b"c"]), ("c.nc", [b"ab", b"d"]):
        save(xr.Dataset({"tas": ("site", [1.0, 2])}, {"site": np.array(names)}), path)
    arrays = {name: load(f"{name}.nc")["tas"] for name in "abc"}
    inputs = {name: tas(f"{name}.nc") for name in "abc"}
    lines = {"y": "a + b", "z": "xr.concat([a, c], 'site')", "w": "z * xr.concat([b, c], 'site')"}
    check(mill, inputs, arrays, lines, "netcdf4")
    assert "d at position 1, not c" in refusal(mill, inputs, "a + b + c")


def test_only_an_input_with_every_axis_named_is_a_data_array(mill):
    with h5py.File("a.h5", "w") as file:
        file["x"] = np.arange(9.0).reshape(3, 3)
        file["x"].dims[0].label = "row"
        file["gain"] = 2.0
    with netCDF4.Dataset("b.nc", "w") as file:
        dims = [file.createDimension(f"phony_dim_{axis}", 3) for axis in range(2)]
        file.createVariable("x", "f8", dims)[:] = np.arange(9.0).reshape(3, 3)
    inputs = {
        "half": {"files": "a.h5", "dataset": "x"},
        "phony": {"files": "b.nc", "dataset": "x"},
        "named": {"files": "a.h5", "dataset": "x", "dims": ["row", "column"]},
        "gain": {"files": "a.h5", "dataset": "gain"},
    }
    lines = {f"y_{name}": f"gain * ({name} - {name}.T)" for name in ("half", "phony", "named")}
    mill.run(job(inputs, lines))
    x = np.arange(9.0).reshape(3, 3)
    np.testing.assert_array_equal(read("out3.zarr", "y_half/result"), 2 * (x - x.T))
    np.testing.assert_array_equal(read("out3.zarr", "y_phony/result"), 2 * (x - x.T))
    np.testing.assert_array_equal(read("out3.zarr", "y_named/result"), 0 * x)


def test_attributes_stay_while_they_are_true(mill):
    data = sample()
    data["tas"].attrs |= {"actual_range": [250.0, 310.0], "grid_mapping": "crs"}
    data["crs"] = ((), 0, {"grid_mapping_name": "latitude_longitude"})
    data["lat"].attrs["actual_range"] = [-30.0, 45.0]
    lines = {"turned": "x.T", "part": "x[:, :2]", "mean": "x.mean('time')", "square": "x * x"}
    lines |= {"padded": "x.pad(lat=1)", "plain": "np.concatenate([x, x])"}
    mill.run(job({"x": tas(save(data, "a.nc"))}, lines, "netcdf4"))
    found = dict(results(lines, "netcdf4", decode_coords=False))

    def having(attribute, array="result"):
        return {name for name, group in found.items() if attribute in group.get(array, group).attrs}

    assert having("units") == set(lines) - {"square"}
    assert having("actual_range") == {"turned"}
    assert having("actual_range", "lat") == {"turned", "mean", "square"}
    assert having("grid_mapping") == set(lines) - {"plain"}
    assert having("bounds", "lat") == {name for name in found if "lat_bnds" in found[name]}
    assert having("bounds", "lat") == set(lines) - {"padded", "plain"}


def test_lines_label_their_results_as_steps_do(mill):
    save(sample(), "a.nc")
    steps = {"steps": [{"center": {"axis": "time"}}], "statistics": {"std": {"axis": "time"}}}
    mill.run({"input": tas("a.nc"), **steps, "output": {"path": "steps.nc"}})
    lines = "tas = x - x.mean('time')\ntas_std = tas.std('time')"
    output = {"path": "lines.nc", "arrays": {"tas": None, "tas_std": {"dtype": "f8"}}}
    mill.run({"input": tas("a.nc"), "compute": lines, "output": output})
    xr.testing.assert_identical(opened("lines.nc"), opened("steps.nc"))


@families
def test_masks_that_xarray_stored_as_bytes_are_bools(mill, format):
    data = xr.Dataset(
        {"tas": ("x", [1.0, 2.0, 3.0]), "land": ("x", [True, False, True])},
        {"wet": ("x", [False, True, True])},
    )
    save(data, "a.nc")
    lines = {"same": "land", "sea": "~land", "dry": "~tas.wet", "picked": "tas.values[land.values]"}
    lines |= {"either": "land + land.wet", "chosen": "tas[tas.wet]"}
    inputs = {name: {"files": "a.nc", "dataset": name} for name in data}
    mill.run(job(inputs, lines, format))
    for name, group in results(lines, format):
        expected = np.asarray(eval(lines[name], dict(data)))
        np.testing.assert_array_equal(group["result"].values, expected, strict=True)


@pytest.mark.parametrize("fill", [None, -7])
def test_times_keep_their_nanoseconds_and_nat(mill, fill):
    times = np.array(["1980-01-01", "2024-02-29", "NaT", "2024-02-29"], "M8[ns]") + np.arange(4)
    data = xr.Dataset({"t": ("x", times)}, {"c": ("x", times)})
    data["f"] = "x", times.astype("M8[D]").astype("M8[ns]")
    save(data, "a.nc", encoding={"t": {"_FillValue": fill, "dtype": "i8"}, "f": {"dtype": "f8"}})
    np.save("p.npy", times)
    texts = ["t[::-1]", "p", "t == t.c", "t[1] < t[3]", "t[:2].max()", "t[2:3].min(skipna=True)"]
    texts += [
        f"{x}.{extreme}({options})"
        for x in ("t", "t.c", "f")
        for extreme in ("min", "max")
        for options in ("", "skipna=True")
    ]
    lines = {f"r{i}": text for i, text in enumerate(texts)}
    inputs = {name: {"files": "a.nc", "dataset": name} for name in data}
    mill.run(job(inputs | {"p": {"files": "p.npy"}}, lines))
    for name, group in results(lines):
        expected = np.asarray(eval(lines[name], dict(data, p=times)))
        np.testing.assert_array_equal(group["result"].values, expected, lines[name])


def test_concat_leaves_out_bounds_in_units_of_their_own(mill):
    for path, year in ("a.nc", 2001), ("b.nc", 2002):
        timed(path, [0], f"hours since {year}-01-01")
    with netCDF4.Dataset("a.nc", "a") as file:
        file["edges"].units = "days since 2001-01-01"
    inputs = {name: {"files": f"{name}.nc", "dataset": "x"} for name in "ab"}
    lines = {"r": "xr.concat([a, b], 'time')"}
    mill.run(job(inputs, lines))
    assert set(dict(results(lines))["r"].variables) == {"result", "time"}
