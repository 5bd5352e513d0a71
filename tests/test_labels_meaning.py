"""Attributes are compared between joined files, and are kept only while they are true."""

import json
from pathlib import Path

import cftime
import h5py
import numpy as np
import pytest
import xarray as xr
import zarr
from climate import OUTPUTS, concat, opened, run, sample, save, timed
from support import read

NWB = {"unit": "volts", "conversion": 0.001, "offset": -5.0, "resolution": 0.001}


def recording(path, root=None, dtype="i2", **attrs):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=[[0, 1], [1, 1]], dtype=dtype).attrs.update(attrs)
        file.attrs.update(root or {})
    return path


def attrs_of(name="x"):
    with h5py.File("out.h5") as file:
        return {k: v for k, v in file[name].attrs.items() if not k.startswith("slabmill")}


@pytest.mark.parametrize(
    "first, later, word",
    [
        (NWB, NWB | {"conversion": 0.004}, "conversion is 0.004"),
        (NWB, NWB | {"unit": "amperes"}, "unit is 'amperes'"),
        (NWB, {"unit": "volts", "conversion": 0.001}, "offset is 0 by default"),
        ({}, {"conversion": 2.0}, "conversion is 2"),
        ({"positive": "up"}, {"positive": "down"}, "positive"),
        ({"units": "ms"}, {"units": "mS"}, "units are 'mS'"),
        (
            {"flag_values": [0, 1], "flag_meanings": "land sea"},
            {"flag_values": [0, 1], "flag_meanings": "sea land"},
            "sea = 0",
        ),
    ],
)
def test_files_whose_values_mean_different_things(mill, first, later, word):
    files = [recording("a.h5", **first), recording("b.h5", **later)]
    message = run(mill, concat(files, "x", 0), "hdf5", status=2)
    assert "b.h5" in message and word in message and not Path("out.h5").exists()


def test_files_that_only_spell_things_differently(mill):
    root = {"history": "a", "tracking_id": "1"}
    recording("a.h5", root, conversion=0.001, offset=0.0, positive="up", history="a")
    recording("b.h5", {"history": "b"}, conversion=np.float32(0.001), positive="UP", history="b")
    with h5py.File("a.h5", "a") as file:
        file.attrs[".specloc"] = file.create_group("specifications").ref
    assert "warning" not in run(mill, concat("[ab].h5", "x", 0), "hdf5")
    assert attrs_of()["conversion"] == 0.001


@pytest.mark.parametrize("ranks", [1, 3])
def test_other_disagreements_are_named(mill, ranks):
    recording("a.h5", {"rig": 1, "lab": "A"}, gain=1, offset=0, standard_name="depth")
    recording("b.h5", {"rig": 1, "lab": "A"}, gain=1, offset=2, standard_name="depth", note="?")
    recording("c.h5", {"rig": 2, "lab": "A"}, gain=4, offset=4, standard_name="height")
    messages = run(mill, concat("[abc].h5", "x", 0), "hdf5", ranks=ranks)
    assert messages.count("warning") == 2 and "own 'rig'," in messages
    assert all(f"'{name}'" in messages for name in ("note", "offset", "gain", "standard_name"))
    assert attrs_of() == {"gain": 1, "offset": 0} and attrs_of("/") == {"lab": "A"}


def test_what_nwb_keeps_beside_its_data(mill):
    for name, factor, rate in ("a", 2, 3e4), ("b", 2, 2e4), ("c", 4, 3e4):
        with h5py.File(f"{name}.nwb", "w") as file:
            file.create_dataset("raw/data", data=np.ones((3, 2), "i2")).attrs.update(NWB)
            file["raw/channel_conversion"] = np.float32([1, factor])
            file.create_dataset("raw/starting_time", data=ord(name)).attrs["rate"] = rate
    message = run(mill, concat("[ac].nwb", "raw/data", 0), "hdf5", status=2)
    assert "c.nwb: raw/channel_conversion has 4 at position 1, not 2" in message
    messages = run(mill, concat("[ab].nwb", "raw/data", 0), "hdf5", ranks=2)
    assert "'rate' of 'raw/starting_time'" in messages and "neither applied" in messages
    with h5py.File("out.h5") as file:
        assert set(file) == {"data"}


def test_enumerations(mill):
    members = {"a": {"off": 0, "on": 1}, "b": {"on": 1, "off": 0, "half on": 2}, "c": {"on": 0}}
    for name, codes in members.items():
        with h5py.File(f"{name}.h5", "w") as file:
            file["x"] = np.zeros(2, h5py.enum_dtype(codes, ">i2"))
    assert "on = 0" in run(mill, concat("[ac].h5", "x", 0), "hdf5", status=2)
    messages = run(mill, concat(["b.h5", "a.h5"], "x", 0), "hdf5", statistics={"mean": {}})
    assert "'flag_meanings'" in messages and not attrs_of("x_mean")
    found = dict(zip(attrs_of()["flag_meanings"].split(), attrs_of()["flag_values"]))
    assert found == {"off": 0, "on": 1, "half_on": 2}


EVERYTHING = NWB | {
    "units": "K",
    "standard_name": "air_temperature",
    "cell_methods": "time: mean",
    "actual_range": 1,
    "element_size_um": 2,
    "mine": 3,
}
UNITS = "unit conversion units mine "


@pytest.mark.parametrize(
    "step, kept",
    [
        ({"center": {"axis": 0}}, UNITS + "cell_methods element_size_um"),
        ({"subtract_reference": {"axis": 0, "index": 0}}, UNITS + "cell_methods element_size_um"),
        ({"standardize": {"axis": 0}}, "mine element_size_um"),
        ({"scale": {"factor": 2}}, "mine element_size_um"),
        ({"scale": {"offset": -273.15}}, "mine cell_methods element_size_um"),
        (
            {"clip": {"min": 0}},
            UNITS + "offset resolution standard_name cell_methods element_size_um",
        ),
        ({"select": "::2"}, UNITS + "offset resolution standard_name cell_methods"),
        ({"transpose": True}, UNITS + "offset resolution standard_name cell_methods actual_range"),
    ],
)
def test_steps_keep_what_is_true(mill, step, kept):
    run(mill, {"files": recording("a.h5", **EVERYTHING)}, "hdf5", steps=[step])
    assert attrs_of() == {name: EVERYTHING[name] for name in kept.split()}


def test_statistics_keep_what_is_true(mill):
    kept = {
        "mean": UNITS + "offset standard_name",
        "max": UNITS + "offset standard_name resolution",
        "std": UNITS,
        "sum": "mine",  # it would count the offset twice
        "var": "mine",
    }
    statistics = {name: {"axis": 0} for name in kept}
    run(mill, {"files": recording("a.h5", **EVERYTHING)}, "hdf5", statistics=statistics)
    assert attrs_of() == EVERYTHING
    for name, names in kept.items():
        assert attrs_of(f"x_{name}") == {key: EVERYTHING[key] for key in names.split()}, name


def test_differences_of_times_are_spans(mill):
    time = {"units": "days since 2001-01-01", "calendar": "noleap"}
    statistics = {"mean": {}, "std": {}, "sum": {}}
    run(mill, {"files": recording("a.h5", **time)}, "hdf5", statistics=statistics)
    assert [attrs_of(f"x_{name}") for name in statistics] == [time, {"units": "days"}, {}]


def test_units_go_with_the_packing_that_is_not_decoded(mill):
    source = {"files": recording("a.h5", units="K", scale_factor=0.5), "decode": False}
    run(mill, source, "hdf5", statistics={"mean": {}})
    assert attrs_of() == {"units": "K", "scale_factor": 0.5} and not attrs_of("x_mean")


def test_stacked_datasets_keep_a_calibration_whole_or_not_at_all(mill):
    with h5py.File(recording("a.h5", **NWB), "a") as file:
        file.create_dataset("y", data=file["x"]).attrs.update(NWB | {"conversion": 0.004})
    run(mill, {"files": "a.h5", "dataset": ["x", "y"], "stack_datasets": True}, "hdf5")
    assert not {"unit", "conversion", "offset"} & set(attrs_of("data"))


def test_selection_outdates_extents(mill):
    data = sample().assign(crs=((), 0, {"GeoTransform": "0 72 0 -30 0 30", "name": "plain"}))
    data.tas.attrs["grid_mapping"] = "crs"
    data.attrs["geospatial_lat_max"] = 45
    data.lat.attrs["actual_range"], data.lon.attrs["actual_range"] = [-30, 45], [0, 288]
    run(mill, {"files": save(data, "a.nc"), "dataset": "tas"}, steps=[{"select": {"lat": ":2"}}])
    found = opened("out.nc")
    assert found.attrs == {"title": "sample"} and found.crs.attrs == {"name": "plain"}
    assert "actual_range" in found.lon.attrs and "actual_range" not in found.lat.attrs


AXES = [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]
OMERO = {"channels": [{"color": "00FF00", "window": {"start": 0, "end": 63}}]}


def ome(version, paths, omero=True):
    """The attributes of an image; `paths` gives each level's pixel size."""
    levels = [
        {"path": path, "coordinateTransformations": [{"type": "scale", "scale": [size, size]}]}
        for path, size in paths.items()
    ]
    image = {"axes": AXES, "datasets": levels} | ({"version": "0.4"} if version == 2 else {})
    members = {"multiscales": [image]} | ({"omero": OMERO} if omero else {})
    return members if version == 2 else {"ome": {"version": "0.5"} | members}


def pyramid(version):
    group = zarr.open_group("in.zarr", zarr_format=version)
    group.attrs.update(ome(version, {"0": 0.5, "1": 1.0}))
    names = {"dimension_names": ["y", "x"]} if version == 3 else {}
    for level in 0, 1:
        values = np.arange(64, dtype="u2").reshape(8, 8)[:: level + 1, :: level + 1]
        group.create_array(str(level), data=values, **names)


@pytest.mark.sanitize
@pytest.mark.parametrize("given, written", [(2, 2), (2, 3), (3, 2), (3, 3)])
def test_rechunked_pyramid_stays_valid(mill, given, written):
    pyramid(given)
    output = {"path": "{stem}_out.zarr", "chunks": [2, 2], "overwrite": True}
    for ranks in 2, 1:
        source = {"files": "in.zarr", "dataset": ["0", "1"]}
        run(mill, source, f"zarr{written}", output=output, ranks=ranks)
    group = zarr.open_group("in_out.zarr", mode="r")
    assert group.attrs.asdict() == ome(written, {"0": 0.5, "1": 1.0})
    for level in "01":
        np.testing.assert_array_equal(group[level], read("in.zarr", level))
        assert group[level].chunks == (2, 2)
        assert written == 2 or group[level].metadata.dimension_names == ("y", "x")


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    "steps, valid",
    [
        ([{"scale": {"factor": 2}}], True),
        ([{"select": "::2"}], False),
        ([{"transpose": True}], False),
    ],
)
def test_one_level_of_a_pyramid(mill, version, steps, valid):
    pyramid(version)
    output = {"path": "out.zarr", "dataset": "half"}
    run(mill, {"files": "in.zarr", "dataset": "1"}, f"zarr{version}", steps=steps, output=output)
    expected = ome(version, {"half": 1.0}, omero=False) if valid else {}
    assert zarr.open_group("out.zarr", mode="r").attrs.asdict() == expected


def test_pyramid_before_version_0_4(mill):
    pyramid(2)
    attrs = {"multiscales": [{"version": "0.2", "datasets": [{"path": "0"}, {"path": "1"}]}]}
    zarr.open_group("in.zarr").attrs.put(attrs)
    for format, expected in ("zarr2", attrs), ("zarr3", {}):
        run(mill, {"files": "in.zarr", "dataset": ["0", "1"]}, format)
        assert zarr.open_group(OUTPUTS[format], mode="r").attrs.asdict() == expected


def test_level_replaced_by_another_shape(mill):
    pyramid(3)
    source, output = {"files": "in.zarr", "dataset": "0"}, {"overwrite": True}
    for _ in range(2):
        assert "warning" not in run(mill, source, "zarr3", output=output)
    assert "multiscales" in run(mill, source | {"select": "::2"}, "zarr3", output=output)


@pytest.mark.parametrize("order, expected", [(1, [6, 12, 24, 48]), (-1, [1, 2, 0.25, 0.5])])
def test_spans_take_the_first_units(mill, order, expected):
    steps = np.array([[6, 12], [24, 48]], "m8[h]").astype("m8[ns]")[::order]
    for i, step in enumerate(steps):
        save(xr.Dataset({"x": ("step", [1, 2])}, {"step": step}), f"{i}.nc")
    run(mill, concat("?.nc", "x", "step"), ranks=2)
    assert read("out.nc", "step").tolist() == expected
    np.testing.assert_array_equal(opened("out.nc", decode_timedelta=True).step, steps.ravel())


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("epoch", ["0001-01-01", "1900-01-01"])
def test_gregorian_calendars_are_joined_since_the_reform(mill, order, epoch):
    first, later = ["standard", "proleptic_gregorian"][::order]
    units = f"days since {epoch}"

    def day(calendar, *date):
        return cftime.date2num(cftime.datetime(*date, calendar=calendar), units)

    timed("a.nc", [day(first, 1582, 10, 15)], units, first)
    timed("b.nc", [day(later, 2001, 1, 1)], units, later)
    timed("c.nc", [day(later, 1582, 10, 4)], units, later)
    assert "1582" in run(mill, concat("[ac].nc", "x"), status=2, ranks=2)
    assert "warning" not in run(mill, concat("[ab].nc", "x"))
    expected = [day(first, 1582, 10, 15), day(first, 2001, 1, 1)]
    assert read("out.nc", "time").tolist() == read("out.nc", "edges")[:, 0].tolist() == expected


def test_ranges_show_that_positions_are_no_labels(mill):
    coordinates = {
        "time": ("time", np.arange(3000), {"units": "days since 1991-01-01"}),
        "lat": ("lat", np.float32([60.1, 0, -60.1]), {"units": "degrees_north"}),
        "site": ("lat", ["north", "middle", "south"]),
    }
    save(xr.Dataset({"x": (("time", "lat"), np.ones((3000, 3)))}, coordinates), "a.nc")
    source = {"files": "a.nc", "select": {"time": "2000:2010", "lat": "-30.0:30.0"}}
    only_mean = {"statistics": {"mean": {"axis": "time"}}, "output": {"array": False}}
    messages = run(mill, source, ranks=2, **only_mean)
    assert messages.count("warning") == messages.count("decimal point") == 1
    for text in messages, mill("plan", "job.yaml").stdout:
        assert "time: 1996-06-23 to 1996-07-02\n" in text and "site: north to south\n" in text
        assert "lat: 60.1 to -60.1 degrees_north\n" in text


@pytest.mark.parametrize("calendar", ["standard", "julian", "noleap", "all_leap", "360_day"])
def test_ranges_are_dates_of_their_calendar(mill, calendar):
    timed("a.nc", [-20000.25], "days since 1582-10-04", calendar)
    timed("b.nc", [0, 36], "hours since 2000-02-28", calendar)
    job = {"input": concat("?.nc", "x"), "output": {"path": "out.zarr"}}
    (time,) = mill.plan(job)["coordinates"]
    first = cftime.num2date(-20000.25, "days since 1582-10-04", calendar)
    last = cftime.num2date(36, "hours since 2000-02-28", calendar)
    assert time == {"name": "time", "first": str(first), "last": str(last), "units": None}


def test_axis_named_like_an_array_of_the_input(mill):
    with h5py.File("a.h5", "w") as file:
        file["u"], file["y"] = np.ones((2, 3, 4)), [0.1, 0.3, 0.7]
    source = {"files": "a.h5", "dataset": "u", "dims": ["x", "y", "z"]}
    assert "'y' is not carried" in run(mill, source, "hdf5", statistics={"mean": {"axis": "x"}})
    with h5py.File("out.h5") as file:
        assert set(file) == {"u", "u_mean"}
        assert [dim.label for dim in file["u"].dims] == ["x", "y", "z"]
    assert json.loads(mill("info", "out.h5", "--json").stdout)["arrays"][1]["dims"] == ["y", "z"]
