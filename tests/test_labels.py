"""Names, coordinates and attributes follow the data as they do in xarray."""

import json
import os
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from climate import (
    OUTPUTS,
    assert_same,
    concat,
    families,
    formats,
    joined,
    load,
    opened,
    run,
    sample,
    save,
)
from support import LIBRARIES, ROOT, read


def peak_bytes():
    return json.loads(Path("report.json").read_text())["ranks"][0]["peak_memory_bytes"]


def series():
    return [save(sample(0, 4), "a.nc"), save(sample(4, 1), "b.nc"), save(sample(5, 3), "c.nc")]


@pytest.mark.sanitize
@formats
@pytest.mark.parametrize("ranks", [1, 3])
def test_join_of_every_format(mill, format, ranks):
    files = [
        save(sample(0, 4), "a.nc"),
        save(sample(4, 1), "b2.zarr"),
        save(sample(5, 3).transpose("lon", "time", "lat", "bnds"), "c3.zarr"),
        save(sample(8, 2), "d.nc", engine="h5netcdf", unlimited_dims=["time"]),
    ]
    assert "warning" not in run(mill, concat(files), format, ranks=ranks)
    assert_same(opened(OUTPUTS[format]), joined(files))


VIEWS = {
    "strides": (
        {"select": {"lat": "::-1", "lon": "1::2"}},
        [{"select": {"time": "::3"}}],
        lambda x: x.isel(lat=slice(None, None, -1), lon=[1, 3], time=[0, 3, 6]),
    ),
    "positions": (
        {"select": ":, 1"},
        [{"select": {"time": 4}}],
        lambda x: x.isel(lat=1, time=4),
    ),
    "lists": (
        {"transpose": ["lon", "lat", "time"]},
        [{"select": {"time": [7, 0, 4], "lat": [2, 0]}}, {"transpose": ["lat", "time", "lon"]}],
        lambda x: x.isel(time=[7, 0, 4], lat=[2, 0]).transpose("lat", "time", "lon", "bnds"),
    ),
    "turned": ({}, [{"transpose": True}], lambda x: x.transpose("lon", "lat", "time", "bnds")),
    "one_value": ({}, [{"select": "-1, 0, 2"}], lambda x: x.isel(time=-1, lat=0, lon=2)),
}


@families
@pytest.mark.parametrize("view", VIEWS)
def test_views(mill, format, view):
    source, steps, expected = VIEWS[view]
    files = series()
    run(mill, concat(files) | source, format, steps=steps)
    assert_same(opened(OUTPUTS[format]), expected(joined(files)))


@families
def test_statistics_keep_the_other_axes(mill, format):
    files = series()
    statistics = {"mean": {"axis": "time"}, "max": {"axis": ["lat", "lon"]}, "count": {}}
    run(mill, concat(files), format, statistics=statistics, output={"array": False}, ranks=3)
    found, tas = opened(OUTPUTS[format]), joined(files).tas.astype("f8")
    assert set(found.data_vars) == {"tas_mean", "tas_max", "tas_count"}
    xr.testing.assert_allclose(found.tas_mean, tas.mean("time"), rtol=1e-14)
    xr.testing.assert_identical(found.tas_max, tas.max(["lat", "lon"]).rename("tas_max"))
    assert found.tas_count == tas.size and "units" not in found.tas_count.attrs


def test_reduced_coordinates_are_not_written(mill):
    run(mill, concat(series()), statistics={"std": {"axis": "time"}}, output={"array": False})
    found = opened("out.nc")
    assert set(found.coords) == {"lat", "lat_bnds", "lon", "height", "cell", "zone"}


@families
def test_matrix_has_a_second_axis(mill, format):
    files = series()
    source = concat(files) | {"select": {"lon": 0}}
    run(mill, source, format, statistics={"corrcoef": {"axis": "time"}})
    matrix, tas = opened(OUTPUTS[format]).tas_corrcoef, joined(files).tas.isel(lon=0)
    assert matrix.dims == ("lat", "lat_2")
    np.testing.assert_array_equal(matrix.lat_2, tas.lat, strict=True)
    np.testing.assert_allclose(matrix, np.corrcoef(tas.values.T), atol=1e-12)


@families
def test_stack_records_its_files_and_datasets(mill, format):
    parts = [sample().assign(pr=lambda x, i=i: x.tas.copy(data=x.tas.values + i)) for i in (1, 2)]
    parts[1]["height"] = parts[1].height.copy(data=10.0)
    for part in parts:
        part.pr.attrs["units"] = "mm"
    files = [save(part, f"run{i}.nc") for i, part in enumerate(parts)]
    source = {"files": files, "dataset": ["tas", "pr"], "stack_datasets": "field"}
    run(mill, source | {"combine": "stack", "axis": "run"}, format)
    data = opened(OUTPUTS[format]).data
    assert data.dims == ("run", "field", "time", "lat", "lon")
    np.testing.assert_array_equal(data.sel(run="run1.nc", field="pr"), parts[1].pr)
    assert data.height.values.tolist() == [2, 10]
    assert "units" not in data.attrs and data.weight == 0.5


@pytest.mark.parametrize("days", [[3], [3, 4], [3, 3]])
@pytest.mark.parametrize("format", ["netcdf4", "zarr3"])
def test_stack_along_a_scalar_coordinate(mill, format, days):
    files = [save(sample(day, 1).isel(time=0), f"{i}.nc") for i, day in enumerate(days)]
    source = {"files": files, "dataset": "tas", "combine": "stack", "axis": "time"}
    assert ("repeats" in run(mill, source, format)) == (days == [3, 3])
    found = opened(OUTPUTS[format], decode_times=False)
    assert found.time.values.tolist() == [day + 0.5 for day in days]
    assert found.time_bnds.values.tolist() == [[day, day + 1] for day in days]
    assert found.tas_source_file.values.tolist() == files


@families
def test_datasets_share_their_coordinates(mill, format):
    data = sample().assign(pr=lambda x: x.tas * 2, orog=lambda x: x.cell * 1.5)
    run(mill, {"files": save(data, "in.nc"), "dataset": ["tas", "pr", "orog"]}, format, ranks=3)
    assert_same(opened(OUTPUTS[format]), load("in.nc"))


@pytest.mark.parametrize("format", ["netcdf4", "zarr2"])
def test_datasets_share_the_record_of_a_stack(mill, format):
    files = [save(sample().assign(pr=sample().tas), f"{i}.nc") for i in range(2)]
    run(mill, {"files": files, "dataset": ["tas", "pr"], "combine": "stack", "axis": "run"}, format)
    found = opened(OUTPUTS[format])
    assert found.tas.run.values.tolist() == found.pr.run.values.tolist() == files


@families
def test_groups(mill, format):
    save(sample(), "in.nc", group="model/atmos")
    run(mill, {"files": "in.nc"}, format, output={"dataset": "a/b/{name}"})
    expected = load("in.nc", group="model/atmos").drop_attrs(deep=False)
    assert_same(opened(OUTPUTS[format], group="a/b"), expected)


def stations(names):
    data = xr.Dataset(
        {"flow": (("station", "time"), np.arange(2.0 * len(names)).reshape(-1, 2))},
        {"station": names, "code": ("station", [b"n%d" % len(name) for name in names])},
    )
    data.station.encoding["dtype"] = "S1"
    return data


@formats
def test_character_arrays(mill, format):
    files = [save(stations(["Ulm", "Köln"]), "a.nc"), save(stations(["Basel"]), "b.nc")]
    steps = [{"select": {"station": "::-1"}}]
    statistics = {"cov": {"axis": "time"}}
    run(mill, concat(files, "flow", "station"), format, steps=steps, statistics=statistics)
    found = opened(OUTPUTS[format])
    assert found.station.values.tolist() == ["Basel", "Köln", "Ulm"]
    assert found.station_2.values.tolist() == ["Basel", "Köln", "Ulm"]
    assert found.flow.sel(station="Köln").values.tolist() == [2, 3]


@formats
def test_character_arrays_of_different_widths(mill, format):
    files = [save(stations(["Ulm"]), "a.nc"), save(stations(["Koblenz", "Kehl"]), "b.nc")]
    for _ in range(2):
        run(mill, concat(files, "flow", "station"), format, output={"overwrite": True})
    found = opened(OUTPUTS[format])
    assert found.station.values.tolist() == ["Ulm", "Koblenz", "Kehl"]
    assert found.code.values.tolist() == [b"n3", b"n7", b"n4"]


@pytest.mark.parametrize("format", ["hdf5", "zarr2", "zarr3"])
def test_strings_of_different_widths(mill, format):
    for path, names in ("a.h5", [b"Cz", b"Pz"]), ("b.h5", [b"EOG left"]):
        with h5py.File(path, "w") as file:
            file["x"], file["channel"] = np.ones(len(names)), np.array(names)
            file["x"].dims[0].attach_scale(file["channel"])
    run(mill, concat("[ab].h5", "x", "channel"), format)
    assert read(OUTPUTS[format], "channel").tolist() == [b"Cz", b"Pz", b"EOG left"]


@families
@pytest.mark.parametrize("reference", ["crs", "crs: lat lon"])
def test_grid_mapping(mill, format, reference):
    data = sample()
    data.tas.attrs["grid_mapping"] = reference
    with netCDF4.Dataset(save(data, "in.nc"), "a") as file:
        file.createVariable("crs", "S1").grid_mapping_name = "latitude_longitude"
    run(mill, {"files": "in.nc"}, format)
    assert opened(OUTPUTS[format]).tas.crs.grid_mapping_name == "latitude_longitude"


def test_scales_and_labels_of_plain_hdf5(mill):
    with h5py.File("in.h5", "w") as file:
        file["raw/x"], file["axes/depth"] = np.arange(6).reshape(2, 3), [1.5, 2.5, 4]
        file["axes/depth"].attrs["units"] = "m"
        file["raw/x"].dims[0].label = "shot"
        file["raw/x"].dims[1].attach_scale(file["axes/depth"])
    run(mill, {"files": "in.h5", "dataset": "raw/x", "transpose": ["depth", "shot"]}, "hdf5")
    with h5py.File("out.h5") as file:
        assert [dim.label for dim in file["x"].dims] == ["depth", "shot"]
        depth = file["x"].dims[0][0]
        assert depth[:].tolist() == [1.5, 2.5, 4] and depth.attrs["units"] == "m"


def test_plain_hdf5_stays_plain(mill):
    np.save("in.npy", np.ones((2, 3)))
    run(mill, {"files": "in.npy"}, "hdf5", statistics={"mean": {"axis": 0}})
    with h5py.File("out.h5") as file:
        assert set(file) == {"data", "data_mean"}
        assert set(file["data"].attrs) == {"slabmill_job", "slabmill_version"}


@pytest.mark.parametrize("format", ["netcdf4", "zarr2", "zarr3"])
def test_unlabelled_input_opens_in_xarray(mill, format):
    values = np.arange(12, dtype="i4").reshape(3, 4)
    np.save("a.npy", values)
    np.save("b.npy", values[:2].T)
    statistics = {"min": {"axis": 1}, "count": {}, "cov": {"axis": 1}}
    run(mill, {"files": "?.npy"}, format, statistics=statistics, output={"dataset": "{stem}"})
    found = opened(OUTPUTS[format])
    np.testing.assert_array_equal(found.a, values, strict=True)
    assert found.b.shape == (4, 2) and found.a_min.values.tolist() == [0, 4, 8]
    assert len(set(found.a_cov.dims)) == 2


@families
def test_input_dims_name_the_axes(mill, format):
    np.save("in.npy", np.arange(6.0).reshape(2, 3))
    source = {"files": "in.npy", "dims": ["y", "x"]}
    run(mill, source, format, statistics={"sum": {"axis": "y"}})
    found = opened(OUTPUTS[format])
    assert found.data.dims == ("y", "x") and found.data_sum.dims == ("x",)


@formats
@pytest.mark.parametrize("dims", [("x", "y"), ("y", "x")])
def test_array_named_like_its_dimension(mill, format, dims):
    values = np.arange(6.0).reshape(2, 3)
    np.save("in.npy", values)
    source, output = {"files": "in.npy", "dims": list(dims)}, {"dataset": "x"}
    if format == "netcdf4" and dims[0] != "x":
        assert "input.dims" in run(mill, source, format, output=output, status=2)
        return
    run(mill, source, format, output=output)
    np.testing.assert_array_equal(read(OUTPUTS[format], "x"), values)
    run(mill, {"files": OUTPUTS[format], "dataset": "x"}, "zarr3", output={"path": "again.zarr"})
    assert zarr.open_array("again.zarr/x").metadata.dimension_names == dims


def test_attributes_of_the_files_must_agree(mill):
    parts = [sample(0).assign_attrs(history="a", run=1), sample(4).assign_attrs(history="b", run=1)]
    for part, most in zip(parts, (285, 400)):
        part.tas.attrs |= {"actual_range": [0, 1], "valid_max": most}
    run(mill, concat([save(part, f"{i}.nc") for i, part in enumerate(parts)]), ranks=3)
    found = opened("out.nc")
    assert found.attrs == {"title": "sample", "run": 1}
    assert "actual_range" in found.tas.attrs
    with netCDF4.Dataset("out.nc") as file:
        assert not np.ma.is_masked(file["tas"][:])


@formats
def test_awkward_attributes(mill, format):
    with h5py.File("in.h5", "w") as file:
        file["x"], file["t"] = np.ones(3), np.arange(3)
        file["x"].dims[0].attach_scale(file["t"])
        file["x"].attrs.update(
            record=np.zeros(1, "i4,f4"),
            link=file["t"].ref,
            latin=np.bytes_(b"\xb0C"),
            empty="",
            words=["a", "bc"],
            huge=np.uint64(2**64 - 1),
            long="z" * 100_000,
            nothing=np.nan,
        )
    messages = run(mill, {"files": "in.h5", "dataset": "x"}, format)
    assert "'record'" in messages and "'link'" in messages
    attrs = opened(OUTPUTS[format]).x.attrs
    assert (attrs["latin"], attrs["empty"], attrs["words"]) == ("°C", "", ["a", "bc"])
    assert attrs["huge"] == 2**64 - 1 and len(attrs["long"]) == 100_000
    assert np.isnan(float(attrs["nothing"]))


@formats
def test_every_array_records_its_job(mill, format):
    run(mill, {"files": save(sample(), "in.nc")}, format, statistics={"mean": {}})
    engine = "zarr" if "zarr" in format else "netcdf4"
    for variable in xr.load_dataset(OUTPUTS[format], engine=engine).variables.values():
        assert json.loads(variable.attrs["slabmill_job"])["output"]["format"] == format
        assert variable.attrs["slabmill_version"] in mill("--version").stdout


def test_coordinate_that_a_file_lacks(mill):
    second = sample(4).drop_vars(["time_bnds", "label"])
    messages = run(mill, concat([save(sample(), "a.nc"), save(second, "b.nc")]))
    assert "'time_bnds' is left out" in messages and "'label' is left out" in messages
    assert set(opened("out.nc").variables) == set(second.variables)


def test_bounds_whose_corners_have_another_name(mill):
    files = [save(sample(), "a.nc"), save(sample(4).rename_dims(bnds="nv"), "b.nc")]
    run(mill, concat(files))
    assert opened("out.nc", decode_times=False).time_bnds[:, 0].values.tolist() == list(range(8))


def test_coordinate_larger_than_the_budget(mill):
    count = 3_000_000
    times = 1_700_000_000_000_000_001 + 7 * np.arange(2 * count)
    for i, part in enumerate(np.split(times, 2)):
        time = ("time", part, {"units": "nanoseconds since 1970-01-01"})
        save(xr.Dataset({"x": ("time", np.zeros(count, "i1"))}, {"time": time}), f"{i}.nc")
    job = {"input": concat("?.nc", "x"), "output": {"path": "out.zarr"}}
    mill.run(job, "resources.memory=16MiB", "--report", "report.json")
    np.testing.assert_array_equal(read("out.zarr", "time"), times, strict=True)
    assert peak_bytes() < (16 << 20) + LIBRARIES


@pytest.mark.parametrize("format", ["hdf5", "zarr3"])
def test_text_coordinate_is_held_to_the_budget(mill, format):
    names = np.char.zfill(np.arange(200_000).astype("S"), 100)
    with h5py.File("in.h5", "w") as file:
        file["x"], file["cell"] = np.zeros(len(names), "i1"), names
        file["x"].dims[0].attach_scale(file["cell"])
    job = {"input": {"files": "in.h5"}, "output": {"path": OUTPUTS[format]}}
    assert "resources.memory" in mill.run(job, "resources.memory=64MiB", status=2).stderr
    mill.run(job, "resources.memory=192MiB", "--report", "report.json")
    np.testing.assert_array_equal(read(OUTPUTS[format], "cell"), names)
    assert peak_bytes() < (192 << 20) + LIBRARIES


def test_netcdf_output_can_be_extended(mill):
    files = series()
    run(mill, concat(files), output={"compressor": "gzip", "chunks": {"time": 3}}, ranks=3)
    with netCDF4.Dataset("out.nc", "a") as file:
        assert file.data_model == "NETCDF4" and file["tas"].filters()["zlib"]
        assert file["tas"].chunking()[0] == 3
        file.createVariable("extra", "f4", ("time", "lat"))[:] = 1
    assert_same(opened("out.nc").drop_vars("extra"), joined(files))


@pytest.mark.parametrize("dtype", ["bool", "float16", "complex64"])
def test_types_that_netcdf_lacks(mill, dtype):
    np.save("in.npy", np.ones(3, dtype))
    assert dtype in run(mill, {"files": "in.npy"}, status=2)
    assert not Path("out.nc").exists()


@pytest.mark.parametrize("ranks", [1, 3])
def test_anomalies_example(mill, ranks):
    os.mkdir("climate")
    parts = [sample(day) for day in (0, 4, 8)]
    parts[1].tas[0, 0, 0] = np.nan
    files = [save(part, f"climate/tas_{4 * i}.nc") for i, part in enumerate(parts)]
    mill("run", ROOT / "configs" / "anomalies.yaml", ranks=ranks)
    found, tas = opened("out/anomalies.nc"), joined(files).tas.astype("f8")
    xr.testing.assert_allclose(found.tas, (tas - tas.mean("time")).astype("f4"))
    xr.testing.assert_allclose(found.tas_std, tas.std("time"), rtol=1e-12)
    assert found.tas.attrs["units"] == "K"


@pytest.mark.parametrize("format", ["netcdf4", "hdf5"])
def test_attributes_named_like_book_keeping_are_left_out(mill, format):
    attrs = {"_nc3_strict": 1, "DIMENSION_LABELS": ["wrong"]}
    data = xr.Dataset({"x": ("time", np.ones(3), attrs)}, attrs=attrs)
    messages = run(mill, {"files": save(data, "in.zarr")}, format)
    with h5py.File(OUTPUTS[format]) as file:
        for name in attrs:
            assert f"'{name}' cannot be stored" in messages
            assert name not in file.attrs and name not in file["x"].attrs
