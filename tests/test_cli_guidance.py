"""What the command line tells a newcomer: info, advice, suggestions, progress and the report."""

import json
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from support import ROOT, read
from test_cli import JOB_TEXT, Page, the_error

LAT, LON = np.array([-60.0, -30, 0, 30, 60]), np.arange(0.0, 360, 45)


def save_year(year, days=365, **more):
    time = xr.date_range(f"{year}", periods=days, calendar="noleap", use_cftime=True)
    labels = {"time": time, "lat": ("lat", LAT, {"units": "degrees_north"})}
    labels["lon"] = ("lon", LON, {"units": "degrees_east"})
    values = 280 + LAT[:, None] + np.random.default_rng(year).random((days, 5, 8))
    tas = xr.DataArray(values, labels, ["time", "lat", "lon"], attrs={"units": "K", "note": "hi"})
    data = xr.Dataset({"tas": tas, **more}, attrs={"history": str(year)})
    data.to_netcdf(f"day_{year}.nc", encoding={"time": {"units": "days since 2000-01-01"}})
    return {"files": f"day_{year}.nc", "dataset": "tas"}


@pytest.mark.sanitize
def test_info_has_a_line_for_each_array(mill):
    save_year(2001, height=((), 2.0))
    assert [line.split() for line in mill("info", "day_2001.nc").stdout.splitlines()] == [
        line.split()
        for line in """day_2001.nc: netcdf4, 5 arrays
        Coordinates
          lat float64 (lat: 5) -60 to 60 degrees_north
          lon float64 (lon: 8) 0 to 315 degrees_east
          time int64 (time: 365) 2001-01-01 to 2001-12-31, noleap
        Arrays
          height float64 [] 8 bytes
          tas float64 (time: 365, lat: 5, lon: 8) K 114 KiB""".splitlines()
    ]
    text = mill("info", "day_2001.nc", "--attrs").stdout
    assert "note: hi" in text and "_FillValue: NaN" in text and "history: 2001" in text


@pytest.mark.sanitize
def test_info_says_how_files_differ(mill):
    for year in 8, 9, 10:
        save_year(year + 2000)
    save_year(2011, days=300, wind=("lat", LAT))
    with h5py.File("day_2009.nc", "a") as file:
        file["tas"].attrs["units"] = "degC"
    Path("day_2012.nc").touch()
    listing = json.loads(mill("info", "day_*.nc", "--json").stdout)
    assert (listing["path"], len(listing["files"])) == ("day_2008.nc", 5)
    found = {
        (d["dataset"], d.get("attribute", d["property"])): (d["count"], d["path"])
        for d in listing["differences"]
    }
    assert found == {
        ("tas", "units"): (1, "day_2009.nc"),
        ("tas", "shape"): (1, "day_2011.nc"),
        ("time", "shape"): (1, "day_2011.nc"),
        ("time", "range"): (3, "day_2011.nc"),
        ("wind", "extra"): (1, "day_2011.nc"),
        (None, "unreadable"): (1, "day_2012.nc"),
    }
    text = mill("info", *sorted(Path().glob("day_*.nc"))).stdout
    assert text == mill("info", "day_*.nc").stdout
    assert "tas: the attribute 'units' differs in 1 file; day_2009.nc has degC" in text
    assert "day_2011.nc has 2011-01-01 to 2011-10-27" in text and "is empty" in text
    assert "no file matches" in the_error(mill("info", "night_*.nc", status=2))


def test_advice_on_size_and_on_the_axis_of_a_correlation(mill):
    def advice(shape, **keys):
        source = {"distribution": "integers", "low": 0, "high": 9, "dtype": "int16", "shape": shape}
        job = {"input": {"generate": source}, "output": {"path": "o.zarr"}} | keys
        return "\n".join(mill.plan(job)["advice"])

    hour, lines = [108_000_000, 385], "y = x * 2.34"
    text = advice(hour, compute=lines)
    assert "'y' will be 310 GiB of float64, made from 77.4 GiB of int16" in text
    assert re.search(r"'y' will be \d{5,} files.*shards: auto", text)
    assert not advice(
        hour, compute=lines, output={"path": "o.zarr", "dtype": "f4", "shards": "auto"}
    )
    assert "385 by 385, add rowvar=False" in advice([60_000, 385], compute="r = np.corrcoef(x)")
    assert "60000 by 60000" in advice([60_000, 385], statistics={"cov": {"axis": 1}})
    assert not advice([60_000, 385], compute="r = np.corrcoef(x, rowvar=False)")


@pytest.mark.parametrize(
    "setting, hint",
    [
        ("steps=[{centre: {axis: 0}}]", 'did you mean "center"'),
        ("steps=[{standardise: {axis: 0}}]", 'did you mean "standardize"'),
        ("output.compression=zstd", 'did you mean "compressor"'),
        ("statistics={correlation: {axis: 0}}", None),
        ("steps=[{wavelet: {}}]", None),
        ("output.format=tiff", None),
        ("steps=[log]", "x = np.log(x)"),
        ("statistics={middle: {op: median}}", "np.median(x, axis=0)"),
    ],
)
def test_only_what_is_near_is_suggested(mill, setting, hint):
    Path("job.yaml").write_text(JOB_TEXT)
    message = the_error(mill("plan", "job.yaml", setting, status=2))
    assert (hint or "") in message and ("did you mean" in message) == ("mean " in (hint or ""))


def test_every_suggested_line_is_accepted(mill):
    source = (ROOT / "src/job/recipes.c").read_text()
    job = {"input": save_year(2001), "output": {"path": "o.zarr"}}
    lines = ["given = x"]
    for word in re.findall(r'^    \{"(\w+)', source, re.M):
        message = the_error(mill("plan", mill.save(job), f"steps=[{word}]", status=2))
        line = message.partition("a line such as: ")[2]
        lines += ["x = given[:, :, 0].T" if word == "whiten" else "x = given", line]
        assert " = " in line
    assert len(lines) > 80
    mill.plan(job | {"compute": "\n".join(lines)})


def test_a_shared_coordinate_is_counted_once(mill):
    save_year(2001, wind=(("time", "lat"), np.ones((365, 5))))
    job = {"input": {"files": "day_2001.nc", "dataset": ["tas", "wind"]}}
    plan = mill.plan(job | {"output": {"path": "o.zarr"}})
    assert sorted(array["dataset"] for array in plan["arrays"]) == "lat lon tas time wind".split()
    assert plan["array_count"] == 5


def test_messages_name_their_array(mill):
    with h5py.File("in.h5", "w") as file:
        file["flat"], file["good"] = np.ones((2, 9)), np.eye(2, 9)
    job = {"input": {"files": "in.h5", "dataset": ["flat", "good"]}, "output": {"path": "o.zarr"}}
    log = mill.run(job | {"statistics": {"corrcoef": {"axis": 1}}}, "-q").stderr
    assert "'corrcoef' of 'flat' has NaN" in log and "good" not in log
    job = {
        "compute": "a = np.ones(3)\nbig = np.ones((4000, 4000))",
        "resources": {"memory": "8MiB"},
    }
    job["output"] = {"path": "p.zarr", "arrays": {"a": {}, "big": {"chunks": [4000, 4000]}}}
    assert "no room to make big" in the_error(mill.run(job, status=2))


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_job_from_standard_input(mill, ranks):
    def given(text, *words):
        command = mill.command(*words, ranks=ranks)
        return subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)

    assert given(JOB_TEXT, "run", "-", "output.dataset=y").returncode == 0
    assert read("out.zarr", "y").shape == (6, 4000)
    assert "standard input is empty" in the_error(given("", "plan", "-"))


def test_progress_covers_the_whole_job(mill):
    with h5py.File("in.h5", "w") as file:
        file["small"], file["large"] = np.ones((4, 300_000)), np.ones((12, 300_000))
    job = {
        "input": {"files": "in.h5", "dataset": ["small", "large"]},
        "compute": "y = x - x.mean()",
        "output": {"path": "o.h5", "dataset": "{name}"},
    }
    events = [json.loads(line) for line in mill.run(job, "--json").stdout.splitlines()]
    reports = [event["progress"] for event in events if "progress" in event]
    done = [report["job_fraction"] for report in reports]
    assert np.diff(done).min() > -1e-12 and done[0] < 0.01 and done[-1] == pytest.approx(1)
    ends = [report for report in reports if report["fraction"] == 1]
    assert len({report["job_fraction"] for report in ends}) == 4
    assert all(r["seconds_left"] > 0 for r in ends if r["job_fraction"] < 0.99)


@pytest.mark.sanitize
@pytest.mark.parametrize("view", ["", ".isel(lat=slice(None, None, -1)).transpose()"])
def test_north_is_up_in_a_report(mill, view):
    job = {"inputs": {"tas": save_year(2001)}, "compute": f"field = tas{view}"}
    mill.run(job | {"output": {"path": "o.zarr"}}, "--report", "run.html")
    page = Page("run.html")
    assert (np.diff(page.pictures()[0].mean(axis=1)) < 0).all()
    assert page.pictures()[0].shape == (5, 8)
    ticks = re.findall(
        r'y="([\d.]+)">(-?60)</text>', Path("run.html").read_text().split("</svg>")[0]
    )
    assert [label for _, label in sorted(ticks, key=lambda tick: float(tick[0]))] == ["60", "-60"]
    assert "lat (degrees_north)" in page.text and "time (2001-01-01)" in page.text


@pytest.mark.sanitize
def test_a_report_draws_lines_and_the_graph(mill):
    lines = "mean = tas.mean()\nzonal = (tas - mean).mean('lon')"
    job = {"inputs": {"tas": save_year(2001)}, "compute": lines, "output": {"path": "o.nc"}}
    plan = mill.plan(job)
    assert [(x["uses"], x["stored"]) for x in plan["lines"]] == [
        (["tas"], False),
        (["tas", 0], True),
    ]
    mill.run(job, "--report", "run.html")
    page = Page("run.html")
    classes = [attrs.get("class") for tag, attrs in page.elements if tag == "path"]
    assert (classes.count("curve"), classes.count("edge"), page.pictures()) == (5, 3, [])
    assert "2001-07" in page.text and all(p["what"] in page.text for p in plan["pass_list"])
