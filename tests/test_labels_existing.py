"""Adding labelled results to files and stores that have labels already."""

import shutil

import netCDF4
import numpy as np
import pytest
import xarray as xr
from climate import OUTPUTS, assert_same, families, formats, load, opened, run, sample, save
from support import CORPUS, needs_corpus

NEW = {"dataset": "new"}


def existing(data, format):
    options = {
        "netcdf4": {"unlimited_dims": {"time"} & set(data.dims)},
        "hdf5": {"engine": "h5netcdf"},
    }
    return save(data, OUTPUTS[format], **options.get(format, {}))


@pytest.mark.sanitize
@formats
@pytest.mark.parametrize("ranks", [1, 3])
def test_adding_to_the_input(mill, format, ranks):
    path = existing(sample(), format)
    before = load(path)
    source, statistics = {"files": path, "dataset": "tas"}, {"max": {"axis": "time"}}
    run(mill, source, format, output=NEW, statistics=statistics, ranks=ranks)
    assert_same(
        opened(path), before.assign(new=before.tas, new_max=before.tas.max("time").astype("f8"))
    )


@needs_corpus
@pytest.mark.parametrize(
    "pattern, name",
    [("mini-esgf/siconc_*", "siconc"), ("iris/nemo_*", "tos"), ("kerchunk/air.nc", "air")],
)
def test_adding_to_real_files(mill, pattern, name):
    shutil.copyfile(min(CORPUS.glob(pattern)), "out.nc")
    before = load("out.nc", decode_coords=True)
    source = {"files": "out.nc", "dataset": name}
    run(mill, source, output=NEW, statistics={"count": {"axis": 0}}, ranks=3)
    found = opened("out.nc", decode_coords=True)
    assert_same(found.drop_vars("new_count"), before.assign(new=before[name]))
    xr.testing.assert_equal(found.new_count, before[name].count(before[name].dims[0]))


@pytest.mark.parametrize(
    "output, model",
    [({}, "NETCDF4_CLASSIC"), ({"dtype": "uint16"}, "NETCDF4"), ({"dataset": "g/new"}, "NETCDF4")],
)
def test_classic_model_is_kept_where_it_can_be(mill, output, model):
    save(xr.Dataset({"x": ("time", np.ones(3))}), "out.nc", format="NETCDF4_CLASSIC")
    messages = run(mill, {"files": "out.nc"}, output=NEW | output)
    assert ("classic model" in messages) == (model == "NETCDF4")
    assert opened("out.nc").x.size == 3
    with netCDF4.Dataset("out.nc") as file:
        assert file.data_model == model


@families
def test_equal_times_in_other_units_are_reused(mill, format):
    data = load(save(sample(), "in.nc"))
    for name in "time", "time_bnds":
        data[name].encoding["units"] = "hours since 2000-01-01"
    path = existing(data, format)
    run(mill, {"files": "in.nc"}, format, output=NEW)
    assert_same(opened(path), data.assign(new=data.tas))


def months(path, units, edges, bounds):
    """Two months of a 360-day year. `bounds` names the attributes that the bounds repeat."""
    attrs = {"units": units, "calendar": "360_day"}
    edges = np.array(edges, "f8")
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("time", 2)
        file.createDimension("bnds", 2)
        file.createVariable("tas", "f4", "time")[:] = 1
        file.createVariable("time", "f8", "time").setncatts(attrs | {"bounds": "time_bnds"})
        file.createVariable("time_bnds", "f8", ("time", "bnds"))
        file["time_bnds"].setncatts({name: attrs[name] for name in bounds})
        file["time"][:] = [15, 45] if "2001" in units else [375, 405]
        file["time_bnds"][:] = np.stack([edges[:-1], edges[1:]], 1)


@pytest.mark.parametrize(
    "stored, given",
    [
        (["units"], ["units"]),
        (["units"], []),
        ([], ["units"]),
        (["units", "calendar"], ["units"]),
    ],
    ids=str,
)
@pytest.mark.parametrize("year, status", [(360, 0), (366, 2)])
def test_bounds_are_compared_in_their_coordinates_calendar(mill, stored, given, year, status):
    months("out.nc", "days since 2000-01-01", [year, year + 30, year + 60], stored)
    months("in.nc", "days since 2001-01-01", [0, 30, 60], given)
    messages = run(mill, {"files": "in.nc", "dataset": "tas"}, output=NEW, status=status)
    assert ("another coordinate 'time_bnds'" in messages) == (status == 2)


@families
@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize(
    "name, change",
    [
        ("lon", lambda x: x.assign_coords(lon=x.lon.copy(data=x.lon.values + 1))),
        ("height", lambda x: x.assign_coords(height=x.height.copy(data=10.0))),
        ("time", lambda x: x.isel(time=[0, 1])),
    ],
    ids=["values", "scalar", "length"],
)
def test_coordinate_of_another_array_is_never_replaced(mill, format, overwrite, name, change):
    path = existing(sample(), format)
    before = load(path)
    source = {"files": save(change(sample()), "in.nc")}
    assert f"'{name}'" in run(mill, source, format, output=NEW | {"overwrite": overwrite}, status=2)
    assert_same(opened(path), before)


@families
def test_overwrite_takes_the_coordinates_along(mill, format):
    source = {"files": save(sample(), "in.nc")}
    run(mill, source, format)
    other = source | {"select": {"time": "1:", "lat": "::-1"}}
    assert "--overwrite" in run(mill, other, format, status=2)
    run(mill, other, format, output={"overwrite": True}, ranks=3)
    expected = load("in.nc").isel(time=slice(1, None), lat=slice(None, None, -1))
    assert_same(opened(OUTPUTS[format]), expected)


@families
def test_overwrite_with_other_axes(mill, format):
    source = {"files": save(sample().drop_vars(["lon", "cell"]), "in.nc")}
    run(mill, source, format)
    for select in {"time": 1, "lon": "1:"}, {"time": "1:"}:
        run(mill, source | {"select": select}, format, output={"overwrite": True})
        assert opened(OUTPUTS[format]).tas.shape == ((3, 4) if "lon" in select else (3, 3, 5))


@families
def test_coordinate_for_a_dimension_that_had_none(mill, format):
    old = xr.Dataset({"old": (("time", "lon"), np.ones((4, 5)))})
    path = existing(old, format)
    run(mill, {"files": save(sample(), "in.nc")}, format)
    assert_same(opened(path), load("in.nc").assign(old).drop_attrs(deep=False))


@pytest.mark.parametrize("format", ["netcdf4", "hdf5"])
@pytest.mark.parametrize("labels", [{}, {"dims": ["z"]}])
def test_name_of_a_dimension_is_not_free(mill, format, labels):
    path = existing(xr.Dataset({"old": ("time", np.ones(4))}), format)
    np.save("in.npy", np.ones(3))
    source = {"files": "in.npy"} | labels
    assert "'time'" in run(mill, source, format, output={"dataset": "time"}, status=2)
    assert set(opened(path).variables) == {"old"}


@families
@pytest.mark.parametrize("scalar_first", [False, True])
def test_scalar_and_dimension_never_share_a_name(mill, format, scalar_first):
    parts = [xr.Dataset({"a": ("time", np.ones(4))}), xr.Dataset({"b": 1.0}, {"time": 5})]
    old, new = parts[::-1] if scalar_first else parts
    path = existing(old, format)
    assert "'time'" in run(mill, {"files": save(new, "in.nc")}, format, status=2)
    assert_same(opened(path), old)


def test_new_dimensions_beside_those_of_other_groups(mill):
    with netCDF4.Dataset("out.nc", "w") as file:
        file.createDimension("a", 2)
        group = file.createGroup("inner")
        group.createDimension("b", 7)
        group.createVariable("old", "i4", ("a", "b"))[:] = 1
    run(mill, {"files": save(sample(), "in.nc")})
    assert_same(opened("out.nc"), load("in.nc").drop_attrs(deep=False))
    assert opened("out.nc", group="inner").old.sizes == {"a": 2, "b": 7}


@families
def test_verify_compares_coordinates(mill, format):
    run(mill, {"files": save(sample(), "in.nc")}, format)
    mill("verify", "job.yaml")
    save(sample().assign_coords(zone=("lat", ["a", "b", "c"])), "in.nc")
    assert "zone" in mill("verify", "job.yaml", status=1).stderr
