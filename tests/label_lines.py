"""Lines of `compute` that work with labels and dates, and the arrays that they work on.

A case is as in compute_lines.py."""

import numpy as np
import xarray as xr
from compute_lines import each, lines

rng = np.random.default_rng(15)


def series(times, units, calendar):
    time = ("time", times, {"units": units, "calendar": calendar})
    coordinates = {"time": time, "lat": [10.0, 20.0], "height": 2.0}
    return xr.DataArray(rng.normal(280, 9, (len(times), 2)), coordinates, ["time", "lat"])


def gridded(coordinates, dims, dtype="f8"):
    shape = [len(coordinates.get(dim, range(4))) for dim in dims]
    return xr.DataArray(rng.normal(0, 9, shape).astype(dtype), coordinates, dims)


GRID = {
    "lat": [60.0, 30.0, 0.0, -30.0, -45.0],
    "lon": (np.arange(6) * 0.1).astype("f4"),
    "zone": ("lat", np.array(["north", "süd", "equator", "b", "a"], object)),
    "area": ("lat", [1, np.nan, 4, 1, 3]),
    "cell": (("lat", "lon"), np.arange(30).reshape(5, 6)),
}
STATIONS = {"station": ["Oslo", "Bern", "Rom", "Åre"], "code": ("station", [7, 3, 7, 5])}
NANOSECONDS = 1_600_000_000 * 10**9 + np.array([0, 1, 2, 1000, 10**6, 10**9, 10**9 + 1])
ARRAYS = {
    "daily": series(np.arange(800), "days since 2019-11-01", "standard"),
    "hourly": series(np.arange(0, 120, 6, "i4"), "hours since 2020-02-27", "proleptic_gregorian"),
    "noon": series(np.arange(400) + 0.5, "days since 2020-01-01", "360_day"),
    "model": series(np.arange(0, 1500, 5.0), "days since 0001-01-01", "noleap"),
    "fine": series(NANOSECONDS, "nanoseconds since 1970-01-01", "standard"),
    "lead": gridded({"step": np.arange(5) * np.timedelta64(6, "h")}, ["step"]),
    "g": gridded(GRID, ["run", "lat", "lon"]),
    "st": gridded(STATIONS, ["station", "run"]),
    "chars": gridded(STATIONS, ["station"]),
}
ARRAYS["chars"]["station"].encoding["dtype"] = "S1"
holes = gridded({"year": np.arange(1991, 2021), "lat": GRID["lat"]}, ["lat", "year", "run"])
holes = holes.where(rng.random(holes.shape) > 0.2)
holes[1, :, 2] = np.nan
ARRAYS["h"] = holes
FIELDS = "year month day hour minute second dayofweek dayofyear days_in_month".split()

CASES = {
    "dates": [
        *each([*FIELDS, "quarter"], "daily.time.dt.@"),
        *each(FIELDS, "noon['time.@']"),
        *lines("""
            daily.time[5].dt.dayofyear
            noon.idxmax("time").dt.month
            daily[0].expand_dims(season=daily.time.dt.season.values[:1])
            xr.DataArray(np.datetime64("2020-02-29T06")).dt.hour
            daily.time.dt.season == "DJF"
            noon["time.season"].isin(["MAM", "SON"])
            np.isin(noon.time.dt.season.values, "JJA", invert=True)
            daily.time.isin(hourly.time)
            daily.time.isin([np.datetime64("2020-01"), np.datetime64("2021-01-05T00")])
            daily.time.values[115:125, None] <= hourly.time.values
            noon.time > noon.time[7]
            fine.time > np.datetime64("2020-09-13T12:26:40.000000001")
            np.datetime64("2020") <= daily.time
            st.station.values[:, None] < st.station.values[:2]
            g.zone != "süd"
            chars.station == "Åre"
        """),
    ],
    "selection": lines("""
        g.sel(lat=30)
        g.sel(lat=30, lon=0.3, drop=True)
        g.sel({"lat": [0, 60, 0]}, drop=True)
        g.sel(lon=np.array([0.5, 0.1]), run=slice(1, 3))
        g.sel(lat=slice(45, -30), lon=slice(0.1, 0.3))
        g.sel(lat=slice(None, 1), lon=slice(0.10000001, None, 2))
        g.sel(lat=slice(-40, 70, -2), lon=slice(0.3, 0.1, -1))
        g.sel(lat=15, lon=9, method="nearest")
        g.sel(lat=[-15, 99, -99, 14], lon=[0.25, 0.15, 0.05, 0.35], method="nearest")
        g.sel(lat=[1, 29], method="nearest", tolerance=1)
        g.sel(lat=[1, -50], lon=0.29, method="ffill")
        g.sel(lat=[1, 70], lon=0.29, method="backfill")
        g.sel(lat=g.lat > 0, lon=[True, False] * 3)
        g.sel(lat=(g.lat < 30).assign_coords(extra=g.lat * 2))
        g.sel(lat=g.lat[1:3].assign_coords(member=4))
        g.sel(lat=g.lat[1], lon=g.lon[2])
        g.sel(lat=xr.DataArray([0, 60], {"point": [5, 6]}))
        g.sel(zone="süd") => g.isel(lat=1)
        st.sel(station="Rom")
        st.sel(station=["Åre", "Bern"])
        st.sel(station=slice("Bern", "Åre"))
        st.sortby("station").sel(station=slice("C", "S"))
        chars.sel(station=["Åre", "Oslo"]).values
        st.assign_coords(station=[7, 3, 7, 5]).sel(station=7)
        st.assign_coords(station=[1, 3, 3, 5]).sel(station=slice(3, 4))
        daily.sel(time="2020")
        daily.sel(time="2020-02")
        daily.sel(time="2020-02-29")
        daily.sel(time="20200229T00")
        daily.sel(time=["2021-01-01", "2020-3-4"])
        daily.sel(time=slice("2020-02", "2021"))
        daily.sel(time=slice("2020-03-01 00:00:01", "2020-03-09", 3))
        daily.sel(time=slice("2021-02", "2021-01", -7))
        daily.sel(time="2020-05-05T13", method="nearest", tolerance="12h")
        daily.sel(time=np.datetime64("2020-05"))
        daily.sel(time=hourly.time, method="nearest")
        daily.sel(time=slice(hourly.time[1], hourly.time[-1]))
        daily.sel(time=daily.time.dt.season == "JJA")
        daily[::-1].sel(time=slice("2020-03", "2020-02")) => daily[::-1][-152:-92]
        daily[[70, 3, 65]].sel(time="2020-01")
        hourly.sel(time="2020-02-29")
        hourly[::4].sel(time="2020-02-29")
        hourly[1::4].sel(time="2020-02-29")
        hourly.sel(time="2020-02-29 06")
        hourly.sel(time=slice("2020-02-28T06:00", "2020-03-01"))
        noon.sel(time="2020-02-30")
        noon.sel(time="2020-02-30T12:00:00")
        noon.sel(time=slice("2020-12", "2021-01-15"))
        noon.sel(time=noon.time[40])
        noon.sel(time="2020-02-30T23", method="nearest") => noon[59]
        model.sel(time=slice("0002", "0003-02"))
        fine.sel(time="2020-09-13T12:26:40.000000001")
        fine.sel(time="2020-09-13T12:26:40.000")
        fine.sel(time=slice("2020-09-13T12:26:40.000001", "2020-09-13T12:26:41.000000000"))
        lead.sel(step="12h")
        lead.sel(step=slice("6h", "1D"))
        lead.sel(step=slice(None, "0D"))
        lead.sel(step=slice(None, "0h"))
        lead.sel(step=slice("0D", "0.5D"))
        lead.coarsen(step=2, boundary="pad").mean()
        lead.differentiate("step")
        lead.differentiate("step", datetime_unit="D")
        lead.idxmax("step")
        xr.DataArray(np.arange(12.0), {"month": np.arange(1, 13)}).sel(month=daily.time.dt.month)
        g.where(g.lat > 0, drop=True)
        g.where((g.cell > 8) & (g.cell % 6 < 4) & (g.lat > -40), drop=True)
        g.where(g > 15, -1, drop=True)
        st.astype(int).where(st.station != "Rom", drop=True)
        g.sortby("lat")
        g.sortby(["area", "zone", "lon"], ascending=False)
        g.sortby("area")
        g.sortby([g[0, 0], g.cell[:, 0] % 4])
        st.sortby("code", False)
        noon.sortby("time.day")
    """),
    "labelling": lines("""
        xr.DataArray(g.values, dims=["a", "b", "c"], coords={"b": g.lat.values, "k": "x"})
        xr.DataArray(g.values, g.coords, g.dims, "copy", {"units": "m"})
        xr.DataArray(st.values, [("a", [1, 2, 3, 4]), ("b", ["p", "q", "s", "t"])])
        xr.DataArray(daily.values, [daily.time, daily.lat])
        xr.DataArray(g, {"run": [4, 3, 2, 1]})
        g.coords["area"]
        g.rename(lat="y", lon="x", zone="belt")
        g.rename({"lat": "lon", "lon": "lat", "run": "member"})
        g.rename("other").sel(lat=0)
        hourly.rename(time="valid").sel(valid="2020-03")
        g.assign_coords(run=[5, 6, 7, 8], level=500, source="mine")
        g.assign_coords({"lon": (g.lon.astype(float) * 1000 + 180) % 360 - 180}).sortby("lon")
        g.assign_coords(lat=-g.lat, double=2 * g.lat)
        g.assign_coords(k=(("lon", "run"), g.values[:, 0].T), first=g[0].T.drop_vars("cell"))
        g.assign_coords(run=daily.time.values[:4]).sel(run=slice("2019-11-02", None))
        g.assign_coords(run=("run", ["a", "b", "c", "d"], {"long_name": "x"})).sel(run="c")
        noon.assign_coords(season=noon.time.dt.season, year=noon["time.year"])
        g.assign_coords(when=fine.time[1])
        g.drop_vars("cell")
        g.drop_vars(["lat", "absent", "zone"], errors="ignore").sel(lat=1)
        g.assign_attrs({"a": 1}, b="x")
    """),
    "weights": [
        *each(
            "sum mean std var sum_of_squares sum_of_weights".split(),
            "h.weighted(np.cos(np.deg2rad(h.lat))).@('year')",
            "g[:, 0].weighted(g.cell).@(['lat', 'run'])",
            "abs(h).astype('f4').weighted((h.lat > 0).astype('f4')).@()",
        ),
        *lines("""
            h.weighted(h.lat > 0).mean("lat")
            h.weighted(h.lat).mean("lat", skipna=False)
            h.weighted(h.year).std("year", skipna=False)
            h[1:4:2].weighted(h.lat[1:4:2]).mean("lat")
            g.cell.weighted(g.cell + 2**53).sum("lon")
            g.cell.weighted(g.lon.astype(float)).mean("lon")
            (g > 0).weighted(g.cell).mean()
            (0 * g + 0.1).weighted(abs(g)).std("lat") => 0 * g.sum("lat")
        """),
    ],
    "fits": [
        *each("0123", "g.polyfit('lat', @).polyfit_coefficients"),
        *each("014", "h.assign_coords(year=h.year - 2000).polyfit('year', @).polyfit_coefficients"),
        *lines("""
            h.polyfit("year", 1)["polyfit_coefficients"].sel(degree=1) * 10
            h.polyfit("year", deg=1).sel(degree=0).polyfit_coefficients
            h.where(h.year == 1995).polyfit("year", 1).polyfit_coefficients
            h.polyfit("year", 1, w=np.arange(30) % 7).polyfit_coefficients
            h[:, :3, 0].polyfit("year", 1, skipna=False).polyfit_coefficients
            g.polyfit("run", 2, skipna=False).polyfit_coefficients
            g.cell.polyfit("lat", 1, w="lat").polyfit_coefficients[0]
            g.astype("f4").polyfit("lon", 1).polyfit_coefficients
            st.polyfit("code", 2).polyfit_coefficients
            daily.polyfit("time", 1).polyfit_coefficients * 1e18
            noon.polyfit("time", 1).polyfit_coefficients
            lead.polyfit("step", 2).polyfit_coefficients
            xr.polyval(hourly.time, daily.polyfit("time", 1).polyfit_coefficients)
            model - xr.polyval(model.time, model.polyfit("time", 1).polyfit_coefficients) / 2
            xr.polyval(g.cell, xr.DataArray([2, 3], {"power": [3, 0]}), "power")
            xr.polyval(g.lon, g.rename(run="degree").assign_coords(degree=[0, 1, 2, 4]))
            signal.detrend(g)
            signal.detrend(np.array([1, -2, 1], "f4"))
            signal.detrend(g.cell ** 2, axis=0)
            signal.detrend(h.values, 1, type="constant")
        """),
    ],
    "interpolation": [
        *each(
            ["linear", "nearest"],
            "g.interp(lat=[70, 60, 45, 1, -37.5, -45], method='@')",
            "g.interp(lat=[45, 1, -90], lon=0.25, method='@')",
            "g.interp(lat=[99, -99], method='@', kwargs={'fill_value': 'extrapolate'})",
            "h.interp(year=np.arange(1990, 2022, 0.5), method='@')",
            "h[0, :, 0].interp(year=np.arange(1990, 2022, 0.5), method='@')",
            "daily.interp_like(hourly, '@')",
            "noon.interp(time=['2020-02-30', '2020-03-01T05:30:01'], method='@')",
        ),
        *lines("""
            g.interp({"run": [0.5, 9]}, kwargs={"fill_value": -1})
            g.interp(lat=xr.DataArray([5, 50], {"point": [1, 2]}))
            g.interp(lat=g.lat[1])
            g.cell.interp(lat=15)
            h.interp(lat=[np.nan, 2])
            (g + 99).astype("f4").interp(lon=g.lon[1:3]).values
            h[:, [5, 0, 9, 2]].interp(year=[1992, 1999], assume_sorted=False)
            daily.interp(time="2020-02-29T18")
            daily.assign_coords(day=("time", daily.time.values)).interp(time=hourly.time)
            fine.interp(time="2020-09-13T12:26:40.000000501")
            lead.interp(step=["3h"]) => lead.interp(step=[np.timedelta64(3, "h")])
            st.interp_like(st[::-2])
            g[:, :1].interp(lat=[60])
        """),
    ],
}
