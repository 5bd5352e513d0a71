"""output.append gives what xarray's concat does, in what xarray, h5py and slabmill have written."""

import json
import shutil
import signal
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from numcodecs import Blosc, Delta, Zlib
from numpy.testing import assert_allclose, assert_array_equal
from rigs.trouble import contents, held, leftovers, logged, rig
from support import CORPUS, ROOT, needs_corpus, read

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:The data type")

TIMES = {"units": "days since 2000-01-01", "calendar": "noleap"}
PACKED = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 280.0, "_FillValue": -32768}


def days(start, count):
    """Daily fields with bounds, and with a number and a name for each day."""
    day = np.arange(start, start + count)
    time = xr.date_range("2000-01-01", periods=start + count + 1, calendar="noleap")[start:]
    tas = 280 + np.random.default_rng(start).integers(-900, 900, (count, 3, 5)) / 100
    tas[0, 1, 2] = np.nan
    data = xr.Dataset(
        {
            "tas": (("time", "lat", "lon"), tas, {"units": "K"}),
            "time_bnds": (("time", "nv"), np.stack([time[:-1], time[1:]], axis=1)),
        },
        {
            "time": ("time", time[:-1], {"bounds": "time_bnds"}),
            "lat": [-10.0, 0, 10],
            "lon": np.arange(5.0),
            "member": ("time", day % 3),
            "label": ("time", np.array([f"day {d}" for d in day], object)),
            "height": 2.0,
        },
    )
    data.time.encoding = dict(TIMES)
    return data


def save(data, path, **encoding):
    Path(path).parent.mkdir(exist_ok=True)
    data = data.copy()
    for name, keys in encoding.items():
        data[name].encoding = data[name].encoding | keys
    data.to_netcdf(path)
    return data


def job(file, path, dataset="tas", **output):
    return {
        "input": {"files": file, "dataset": dataset},
        "output": {"path": path, "append": "time", **output},
    }


def load(path, **options):
    if str(path).endswith(".zarr"):
        return xr.open_zarr(path, chunks=None, **options).load()
    return xr.load_dataset(path, **options)


def assert_holds(path, *parts, atol=0):
    """Consolidated metadata, which xarray trusts, says what the arrays' own does."""
    wanted = xr.concat(parts, "time", data_vars="minimal", coords="minimal", compat="equals")
    for options in [{}, {"consolidated": False}] if path.endswith(".zarr") else [{}]:
        xr.testing.assert_allclose(load(path, **options), wanted, rtol=0, atol=atol)


def refused(mill, attempt, *words, status=2):
    before = contents()
    message = mill.run(attempt, status=status).stderr
    assert all(word in message for word in words), message
    assert contents() == before and not leftovers()


def test_the_yearly_append(mill):
    config = ROOT / "configs/yearly-append.yaml"
    years = [days(365 * n, 365) for n in (21, 22)]
    for year, data in enumerate(years, 2021):
        save(data, f"day_{year}.nc", time={"units": f"hours since {year}-01-01"})
        mill("run", config, f"input.files=day_{year}.nc")
    assert_holds("archive.zarr", *years)
    mill("verify", config)
    assert "may have been appended already" in mill("run", config, status=2).stderr
    assert_holds("archive.zarr", *years)


@pytest.mark.sanitize
@pytest.mark.parametrize(
    "path, ranks, keys",
    [
        ("o.zarr", 3, {"chunks": [2, 2, 3], "shards": [4, 4, 3]}),
        ("o.zarr", 1, {"chunks": {"time": 4}, "format": "zarr2", "compressor": "zstd"}),
        ("o.nc", 2, {"chunks": [4, 2, 3], "compressor": "gzip"}),
        ("o.h5", 1, {"chunks": [4, 9, 3]}),
    ],
)
def test_arrays_are_made_and_lengthened(mill, path, ranks, keys):
    """The parts end inside the first row of chunks, on its edge, and after several more."""
    parts = [days(0, 1), days(1, 3), days(4, 6), days(10, 7)]
    for n, part in enumerate(parts):
        save(part, f"in/{n}.nc")
        mill.run(job(f"in/{n}.nc", path, **keys), ranks=ranks if n == 3 else 1)
    assert_holds(path, *parts)
    mill("verify", mill.save(job("in/2.nc", path, **keys)))
    assert not leftovers()
    if not path.endswith(".zarr"):
        with netCDF4.Dataset(path) as file:
            assert file.dimensions["time"].isunlimited()


@pytest.mark.parametrize(
    "version, encoding",
    [
        (3, {}),
        (3, PACKED | {"shards": (8, 3, 5), "compressors": zarr.codecs.BloscCodec(cname="zstd")}),
        (3, {"chunk_key_encoding": {"name": "v2"}, "compressors": zarr.codecs.GzipCodec()}),
        (2, PACKED | {"compressors": Zlib(1)}),
        (2, {"chunk_key_encoding": {"name": "v2", "separator": "/"}, "compressors": Blosc()}),
    ],
)
def test_a_store_that_xarray_wrote(mill, version, encoding):
    old, new = days(0, 19), days(19, 9)
    old.tas.attrs |= {"actual_range": [271, 289], "comment": "kept", "source": "old"}
    encoding = {"tas": {"chunks": (4, 3, 5)} | encoding}
    old.to_zarr("o.zarr", group="daily", zarr_format=version, encoding=encoding)
    save(new, "new.nc", time={"units": "hours since 1999-06-01"}, tas={"_FillValue": 1e20})
    files = {file: file.stat() for file in Path("o.zarr/daily/tas").rglob("*") if file.is_file()}
    before = zarr.open_array("o.zarr/daily/tas").metadata.to_dict()

    attempt = job("new.nc", "o.zarr", attrs={"source": "new"})
    attempt["output"]["dataset"] = "daily/tas"
    (tas,) = [array for array in mill.plan(attempt)["arrays"] if array["role"] == "array"]
    assert tas["shape"] == [28, 3, 5]
    assert tas["append"] == {"axis": "time", "stored": 19, "written_from": 16}
    mill.run(attempt)
    mill("verify", "job.yaml")

    wanted = xr.concat([old, new], "time", data_vars="minimal")
    for consolidated in (True, False):
        found = load("o.zarr", group="daily", consolidated=consolidated)
        xr.testing.assert_allclose(found, wanted, rtol=0, atol=1e-9)
        assert found.tas.attrs == {"units": "K", "comment": "kept", "source": "new"}
    after = zarr.open_array("o.zarr/daily/tas").metadata.to_dict()
    assert {key for key in before if str(before[key]) != str(after[key])} == {"shape", "attributes"}
    changed = [file for file, was in files.items() if file.stat().st_ino != was.st_ino]
    assert len([file for file in changed if file.name[0].isdigit()]) == 1


@pytest.mark.parametrize(
    "unlimited, ranks, encoding",
    [
        (True, 2, PACKED | {"zlib": True, "shuffle": True, "chunksizes": (4, 2, 5)}),
        (True, 2, {"zlib": True, "fletcher32": True, "chunksizes": (4, 3, 5)}),
        (True, 1, {}),
        (False, 2, PACKED | {"zlib": True, "shuffle": True, "chunksizes": (4, 2, 5)}),
        (False, 1, {}),
    ],
)
def test_a_file_that_netcdf_wrote(mill, unlimited, ranks, encoding):
    parts = [days(0, 6), days(6, 9), days(15, 2)]
    old = parts[0].assign(land=("lat", [0, 1, 1]))
    old.encoding["unlimited_dims"] = ["time"] * unlimited
    save(old, "o.nc", tas=encoding)
    with netCDF4.Dataset("o.nc") as file:
        before = file["tas"].filters(), file["tas"].dtype, file["tas"].ncattrs()
    for n in (1, 2):
        save(
            parts[n].transpose("lon", "time", ...), "new.nc", time={"units": "days since 1990-1-1"}
        )
        mill.run(job("new.nc", "o.nc"), ranks=ranks if n == 1 else 1)
    assert_holds("o.nc", old, *(part.assign(land=old.land) for part in parts[1:]), atol=1e-9)
    with netCDF4.Dataset("o.nc", "a") as file:
        assert (file["tas"].filters(), file["tas"].dtype) == before[:2]
        assert sorted(file["tas"].ncattrs()) == sorted(before[2])
        file["tas"][17] = 280
        assert len(file.dimensions["time"]) == 18


def test_records_beyond_a_compressed_append_read_as_unwritten(mill):
    encoding = {"tas": {"zlib": True, "chunksizes": (6, 3, 5), "_FillValue": -999}}
    days(0, 10).to_netcdf("o.nc", unlimited_dims=["time"], encoding=encoding)
    save(days(10, 7), "new.nc")
    mill.run(job("new.nc", "o.nc"))
    with netCDF4.Dataset("o.nc", "a") as file:
        file["tas"][18] = 1
    assert_array_equal(read("o.nc", "tas")[17], -999)


def test_a_fixed_dimension_of_the_classic_model(mill):
    """netCDF4-python opens such a file only if the numbers of its dimensions have no gap."""
    parts = [days(*span)[["tas"]].reset_coords(drop=True) for span in [(0, 6), (6, 9)]]
    parts[0].to_netcdf("o.nc", format="NETCDF4_CLASSIC")
    save(parts[1], "new.nc")
    mill.run(job("new.nc", "o.nc"))
    assert_holds("o.nc", *parts)
    with netCDF4.Dataset("o.nc") as file:
        assert file.data_model == "NETCDF4_CLASSIC"
        assert list(file.dimensions) == ["time", "lat", "lon"]


def test_datasets_that_h5py_wrote_in_every_way(mill):
    """The axis is not the first, and falls. Some can grow, and the others are written again."""
    ways = {
        "flat": {},
        "swapped": {"dtype": ">f4", "maxshape": (2, None), "compression": "gzip"},
        "lzf": {"maxshape": (2, None), "compression": "lzf"},
        "roomy": {"maxshape": (2, 9), "chunks": (1, 2)},
        "full": {"maxshape": (2, 8), "chunks": (1, 2)},
    }
    x = np.arange(18.0).reshape(2, 9)
    for path, part in [("o.h5", slice(5)), ("new.h5", slice(5, 9))]:
        with h5py.File(path, "w", libver=("v110", "v110")) as file:
            file["z"], file["side"] = -np.arange(9)[part], [1, 2]
            for name, keys in ways.items():
                array = file.create_dataset(name, data=x[:, part], **keys)
                for axis, scale in enumerate(["side", "z"]):
                    file[scale].make_scale(scale)
                    array.dims[axis].attach_scale(file[scale])
    mill.run(job("new.h5", "o.h5", list(ways), append="z"), ranks=2)
    with h5py.File("o.h5") as file:
        for name in ways:
            assert_array_equal(file[name], x)
            assert_array_equal(file[name].dims[1][0], -np.arange(9))
        assert file["swapped"].dtype == ">f4" and file["roomy"].maxshape == (2, 9)


@pytest.mark.parametrize("path", ["o.zarr", "o.nc"])
def test_lines_and_several_datasets(mill, path):
    parts = [days(0, 5), days(5, 6)]
    parts = [part.assign(pr=part.tas.astype("f4") / 100) for part in parts]
    lines = "anomaly = x - x.mean('lon')\nmean = x.mean(['lat', 'lon'])"
    for part in parts:
        save(part, "new.nc")
        mill.run(job("new.nc", f"copy-{path}", ["tas", "pr"]))
        computed = job("new.nc", path, arrays=["anomaly", "mean"], chunks={"time": 3})
        mill.run(computed | {"compute": lines}, ranks=2 if part is parts[1] else 1)
    mill("verify", "job.yaml")
    assert_holds(f"copy-{path}", *parts)
    tas = xr.concat([part.tas for part in parts], "time")
    xr.testing.assert_allclose(load(path).anomaly, tas - tas.mean("lon"))
    xr.testing.assert_allclose(load(path)["mean"], tas.mean(["lat", "lon"]))


def test_steps_and_statistics(mill):
    parts = [days(0, 5), days(5, 6)]
    for part in parts:
        save(part, "new.nc")
        attempt = job("new.nc", "out/o.zarr") | {"steps": [{"scale": {"factor": 2}}]}
        mill.run(attempt | {"statistics": {"max": {"axis": ["lat", "lon"], "skipna": True}}})
    tas = 2 * xr.concat([part.tas for part in parts], "time")
    xr.testing.assert_equal(load("out/o.zarr").tas_max, tas.max(["lat", "lon"]))
    refused(mill, attempt | {"statistics": {"max": {"axis": "time"}}}, "'tas_max' has no axis")


def test_a_stack_is_known_by_its_files(mill):
    for n in range(3):
        np.save(f"snap_{n}.npy", np.full(4, n))
    stack = {"combine": "stack", "axis": "time"}
    attempts = [
        {"input": {"files": files, **stack}, "output": job("", "out/o.zarr")["output"]}
        for files in ("snap_[01].npy", "snap_2.npy", "snap_[12].npy")
    ]
    for attempt in attempts:
        attempt["output"]["dataset"] = "x"
    mill.run(attempts[0])
    mill.run(attempts[1])
    assert_array_equal(read("out/o.zarr", "x")[:, 0], [0, 1, 2])
    refused(mill, attempts[2], "has 'snap_1.npy' already")
    mill("verify", "job.yaml")


@pytest.mark.parametrize("version, dtype", [(3, "U3"), (2, "U3"), (2, "S3"), (2, object)])
def test_along_names(mill, version, dtype):
    names = np.array(["a", "bcd", "", "ef" if dtype == "S3" else "é€𝄞", "g", "long"])
    data = xr.Dataset({"tas": ("site", np.arange(6))}, {"site": names})
    old = data.isel(site=slice(3)).assign_coords(site=names[:3].astype(dtype))
    old.to_zarr("out/o.zarr", zarr_format=version, encoding={"site": {"chunks": (2,)}})
    data.isel(site=[3, 4]).to_netcdf("new.nc")
    mill.run(job("new.nc", "out/o.zarr", append="site"))
    assert_array_equal(load("out/o.zarr").site, names[:5].astype(dtype))
    if dtype is not object:
        data.isel(site=[5]).to_netcdf("new.nc")
        refused(mill, job("new.nc", "out/o.zarr", append="site"), "too small for 'long'")


def test_times_in_nanoseconds_and_unsigned_bytes(mill):
    time = np.datetime64("2021-01-01", "ns") + np.array([1, 2, 3, 10**9 + 1, 10**9 + 2])
    data = xr.Dataset({"tas": ("time", [1, 200, np.nan, 254, np.nan])}, {"time": time})
    byte = {"dtype": "i1", "_Unsigned": "true", "_FillValue": np.int8(-1)}
    save(data.isel(time=slice(3)), "o.nc", tas=byte, time={"units": "nanoseconds since 1970-1-1"})
    save(data.isel(time=slice(3, 5)), "new.nc", time={"units": "nanoseconds since 2021-1-1"})
    mill.run(job("new.nc", "o.nc"))
    xr.testing.assert_equal(load("o.nc"), data)


def test_an_empty_file_with_an_unlimited_dimension(mill):
    data = days(0, 3)[["tas"]].reset_coords(drop=True)
    del data.time.attrs["bounds"]
    save(data, "new.nc")
    with xr.open_dataset("new.nc", decode_times=False) as file:
        file.isel(time=slice(0)).drop_encoding().to_netcdf("o.nc", unlimited_dims=["time"])
    mill.run(job("new.nc", "o.nc"))
    assert_holds("o.nc", data)


def store(**encoding):
    old = days(0, 6)
    old.to_zarr("out/o.zarr", encoding={"tas": {"chunks": (4, 3, 5)} | encoding})
    return old


def test_what_is_refused_changes_nothing(mill):
    store(**PACKED)
    new = days(6, 3)
    noon = new.assign_coords(time=new.time + np.timedelta64(12, "h").item())
    for data, words in [
        (days(5, 3), ["runs from 2000-01-01 to 2000-01-06", "begins at 2000-01-06"]),
        (new.isel(time=[0, 2, 1]), ["must rise", "2000-01-09 is followed by 2000-01-08"]),
        (new.isel(lat=[0, 1]), ["(time: 6, lat: 3, lon: 5)", "(time: 3, lat: 2, lon: 5)"]),
        (new.assign_coords(lat=[-10.0, 1, 10]), ["another coordinate 'lat'"]),
        (new.assign_coords(height=10.0), ["another coordinate 'height'"]),
        (new.drop_vars("lon"), ["has the coordinate 'lon', and this result has none"]),
        (new.drop_vars(["member", "label"]), ["would be left short", "member", "label"]),
        (new.drop_vars("time"), ["has no coordinate"]),
        (new.isel(time=0), ["has no axis 'time'"]),
        (new.assign(tas=new.tas.assign_attrs(units="degC")), ["the units 'degC', not 'K'"]),
        (new.drop_vars("time_bnds").convert_calendar("standard"), ["calendar"]),
    ]:
        save(data, "new.nc")
        refused(mill, job("new.nc", "out/o.zarr"), *words)
    save(noon, "new.nc", time={"units": "hours since 2000-01-01"})
    refused(mill, job("new.nc", "out/o.zarr"), "cannot hold in the stored units")
    save(new.assign(tas=new.tas + 400), "new.nc")
    refused(mill, job("new.nc", "out/o.zarr"), "beyond what its stored int16", status=1)
    save(new.assign(tas=new.tas * 0 + 280 - 327.68), "new.nc")
    refused(mill, job("new.nc", "out/o.zarr"), "its mark for missing values", status=1)

    save(new.assign(pr=new.tas), "new.nc")
    for keys, words in [
        ({"chunks": {"time": 5}}, ["was made with chunks: [4, 3, 5]"]),
        ({"shards": "auto"}, ["was made with shards: none"]),
        ({"compressor": "gzip"}, ["was made with compressor: zstd"]),
        ({"format": "zarr2"}, ["exists as zarr3"]),
        ({"overwrite": True}, ["leave one out"]),
        ({"append": 0}, ["the name of an axis"]),
        ({"dataset": "pr"}, ["would be left short: tas;"]),
        ({"dataset": ["tas", "pr"]}, ["'time'"]),
    ]:
        refused(mill, job("new.nc", "out/o.zarr", **keys), *words)
    lines = job("new.nc", "out/o.zarr", arrays=["tas", "pr"]) | {"compute": "tas = x\npr = x"}
    refused(mill, lines, "has 'tas' but not 'pr'")
    assert "would be refused" in str(mill.plan(job("new.nc", "out/o.zarr", shards="auto")))


def test_stored_arrays_that_cannot_take_the_values(mill):
    save(days(6, 3), "new.nc")
    whole = days(0, 6)
    whole["tas"] = whole.tas.fillna(0).astype("i2")
    whole.to_zarr("out/whole.zarr")
    refused(mill, job("new.nc", "out/whole.zarr"), "int16 cannot hold exactly", status=1)
    refused(mill, job("new.nc", "out/whole.zarr", dtype="int16"), "NaN", status=1)
    whole.drop_vars(["time", "time_bnds"]).to_zarr("out/bare.zarr")
    refused(mill, job("new.nc", "out/bare.zarr"), "nothing shows where this result belongs")
    whole.to_zarr("out/delta.zarr", zarr_format=2, encoding={"tas": {"filters": [Delta("i2")]}})
    refused(mill, job("new.nc", "out/delta.zarr"), "reads but cannot write")
    with netCDF4.Dataset(shutil.copy("new.nc", "out/groups.nc"), "a") as file:
        file.createGroup("inner").createVariable("pr", "f4", ["time"])[:] = 1
    save(days(9, 1), "new.nc")
    refused(mill, job("new.nc", "out/groups.nc"), "inner/pr has the dimension 'time' too")


@pytest.mark.parametrize(
    ("encoding", "ends"), [({}, [270.0, 290.0]), (PACKED, np.array([-1000, 1000], "i2"))]
)
def test_a_stored_valid_range_hides_no_new_value(mill, encoding, ends):
    old, mild, hot = days(0, 6), days(6, 2), days(8, 2)
    old.tas.attrs["valid_range"], old.time.attrs["valid_max"] = ends, 5
    hot.tas[1, 0, 0] = 300
    save(old, "out/o.nc", tas=encoding)
    save(mild, "mild.nc", tas=encoding)
    save(hot, "hot.nc", tas=encoding)
    mill.run(job("mild.nc", "out/o.nc"))
    refused(mill, job("hot.nc", "out/o.nc"), "valid range of 270 to 290", status=1)
    mill.run(job("hot.nc", "out/o.nc", attrs={"valid_range": None}))
    assert_holds("out/o.nc", old, mild, hot, atol=1e-9)
    with netCDF4.Dataset("out/o.nc") as file:
        assert file["tas"][:].mask.sum() == 3 and file["time"][:].count() == 10


def test_stored_bools_take_no_counts(mill):
    def flags(file, line):
        return job(file, "out/o.nc") | {"compute": f"flag = {line}"}

    for name, start in {"a.nc": 0, "b.nc": 4}.items():
        save(days(start, 4), name)
    mill.run(flags("a.nc", '(x > 280).any("lat")'))
    refused(mill, flags("b.nc", '(x > 0).sum("lat")'), "stored bool", status=1)
    mill.run(flags("b.nc", '(x > 280).any("lat") * 1'))
    wanted = xr.concat([days(0, 4).tas, days(4, 4).tas], "time") > 280
    assert_array_equal(load("out/o.nc").flag, wanted.any("lat"), strict=True)


def test_verify_finds_the_part(mill):
    store()
    save(days(6, 3), "new.nc")
    attempt = mill.save(job("new.nc", "out/o.zarr"))
    assert "lacks the job's positions from 2000-01-07" in mill("verify", attempt, status=1).stderr
    mill("run", attempt)
    group = zarr.open_group("out/o.zarr", use_consolidated=False)
    group["tas"][5, 0, 0] = 0
    mill("verify", attempt)
    group["tas"][7, 2, 4] = group["member"][8] = 9
    message = mill("verify", attempt, status=1, ranks=2).stderr
    assert "differs at [7, 2, 4]" in message and "member has 9" in message


def kill_everywhere(mill, path, calls, most=None, ranks=1, rank=0):
    """A reader finds the old values after each kill, and the next run ends as an unbroken one."""
    old, new = days(0, 6), save(days(6, 7), "in/new.nc")
    if path.endswith(".zarr"):
        version = 2 if "2" in path else 3
        old.to_zarr(path, zarr_format=version, encoding={"tas": {"chunks": (4, 2, 5)}})
    else:
        old.encoding["unlimited_dims"] = ["time"] * ("unlimited" in path)
        save(old, path, tas={"chunksizes": (4, 2, 5)})
    shutil.copytree("out", "pristine")
    attempt = job("in/new.nc", path)
    made = [c for c in logged(mill, attempt, calls=calls, ranks=ranks)[1] if c.rank == rank]
    assert_holds(path, old, new)
    after = contents()
    points = range(1, len(made) + 1)
    for at in points[:: -(-len(made) // most)] if most else points:
        print(at, made[at - 1])
        shutil.rmtree("out")
        shutil.copytree("pristine", "out")
        kill = rig(action="kill", calls=calls, at=at, rank=rank)
        assert mill.run(attempt, status=None, ranks=ranks, env=kill).returncode in (-9, 137)
        assert_array_equal(read(path, "tas")[:6], old.tas)
        found = load(path)
        xr.testing.assert_equal(found.isel(time=slice(6)), old)
        assert found.sizes["time"] == 6 or found.isel(time=slice(6, None)).equals(new)
        if mill.run(attempt, status=None).returncode:
            # The killed run had finished, and was removing its note of that.
            assert found.sizes["time"] == 13 and made[at - 1].kind == "remove"
            shutil.rmtree(next(Path("out").glob(".*.slabmill"), Path("none")), ignore_errors=True)
        assert contents() == after and not leftovers()


@pytest.mark.parametrize(
    "path, calls, most", [("out/3.zarr", "rename", 12), ("out/unlimited.nc", "write", 6)]
)
def test_kills(mill, path, calls, most):
    kill_everywhere(mill, path, calls, most)


@pytest.mark.long
@pytest.mark.parametrize("name", ["2.zarr", "3.zarr", "unlimited.nc", "fixed.nc"])
def test_a_kill_at_every_change(mill, name):
    kill_everywhere(mill, f"out/{name}", "write,sync,rename,mkdir,remove")


def test_a_failure_in_the_commit_is_finished_by_the_next_run(mill):
    old, new = store(), save(days(6, 7), "new.nc")
    attempt = job("new.nc", "out/o.zarr")
    failure = rig(action="fail", calls="rename", path="o.zarr/tas/zarr.json", at=1)
    assert "will finish" in mill.run(attempt, status=1, env=failure).stderr
    newest = save(days(13, 1), "newest.nc")
    mill.run(job("newest.nc", "out/o.zarr"))
    assert_holds("out/o.zarr", old, new, newest)


@pytest.mark.parametrize("changed", [False, True])
def test_resuming(mill, changed):
    """Work is kept, unless the stored values that it holds have changed."""
    old, new = store(), save(days(6, 30), "new.nc")
    attempt = job("new.nc", "out/o.zarr")
    kill = rig(action="kill", calls="rename", path="commit", at=1)
    mill.run(attempt, status=-signal.SIGKILL, env=kill)
    if changed:
        old.tas[5] = zarr.open_array("out/o.zarr/tas")[5] = 1
    result, calls = logged(mill, attempt, calls="write", path="staged/tas/c/")
    assert ("starts afresh" in result.stderr) == bool(calls) == changed
    assert_holds("out/o.zarr", old, new)


@pytest.mark.parametrize("path", ["out/o.zarr", "out/o.nc"])
def test_two_appenders_at_once(mill, path):
    parts = [save(days(6 * n, 6), f"in/{n}.nc") for n in range(3)]
    mill.run(job("in/0.nc", path))
    with held(mill, job("in/1.nc", path), calls="write", path="staged", at=1):
        assert "another job is writing" in mill.run(job("in/2.nc", path), status=2).stderr
    # This one has made its plan when the same part arrives.
    with held(mill, job("in/2.nc", path), status=2, calls="mkdir", at=1) as late:
        mill.run(job("in/2.nc", path))
    assert "appended already" in late.messages
    assert_holds(path, *parts)


def test_another_program_appends_meanwhile(mill):
    old, theirs = store(), days(6, 1)
    save(days(6, 7), "new.nc")
    with held(mill, job("new.nc", "out/o.zarr"), 1, calls="rename", path="commit", at=1) as ours:
        theirs.to_zarr("out/o.zarr", append_dim="time")
    assert "while the job was running" in ours.messages
    assert_holds("out/o.zarr", old, theirs)


def test_a_long_row_keeps_to_the_budget(mill):
    rows = xr.DataArray(np.ones((5, 400_000)), {"time": range(5)}, ["time", "x"], "tas")
    rows[:3].to_zarr("o.zarr", encoding={"tas": {"chunks": (4, 10_000)}})
    (2 * rows[3:]).to_netcdf("new.nc")
    attempt = job("new.nc", "o.zarr") | {"resources": {"memory": "6MiB"}}
    mill.run(attempt, "--report", "report.json")
    assert json.loads(Path("report.json").read_text())["plan"]["memory_bytes"] <= 6 * 2**20
    assert_allclose(read("o.zarr", "tas").mean(axis=1), [1, 1, 1, 2, 2])


@needs_corpus
@pytest.mark.parametrize("path", ["o.nc", "o.zarr"])
def test_real_model_output(mill, path):
    first, *later = sorted(map(str, CORPUS.glob("mini-esgf/siconc_SImon_MPI-*.nc")))
    if path == "o.nc":
        shutil.copyfile(first, path)
    for file in later if path == "o.nc" else [first, *later]:
        mill.run(job(file, path, "siconc"))
    assert_holds(path, *map(load, [first, *later]))
