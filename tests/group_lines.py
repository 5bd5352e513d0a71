"""Lines of `compute` that group values or put them in order, and the arrays that they work on.

A case is as in compute_lines.py."""

import numpy as np
import xarray as xr
from compute_lines import each, lines

rng = np.random.default_rng(16)
NAN, INF = np.nan, np.inf

DAYS = np.r_[14:200, 290:800:3]  # with whole months missing
field = xr.DataArray(
    rng.normal(280, 9, (4, len(DAYS), 6)),
    {
        "time": ("time", DAYS, {"units": "days since 2019-01-01", "calendar": "standard"}),
        "lat": [45.0, 15, -15, -45],
        "lon": np.arange(6) * 60,
        "phase": ("time", rng.choice([2.5, -1, 7, NAN], len(DAYS))),
        "height": 2.0,
    },
    ["lat", "time", "lon"],
)
holes = field.where(rng.random(field.shape) > 0.1)
holes[1, :40], holes[2, :, 3] = NAN, NAN
regions = xr.DataArray(rng.choice([3, 1, 8, NAN], (6, 4)), dims=["lon", "lat"])
ARRAYS = {
    "field": field,
    "holes": holes,
    "single": holes.astype("f4"),
    "counts": (field - 280).astype("i2"),
    "regions": regions,
    "odd": xr.DataArray([[1, INF, INF, -INF, 2], [NAN, 0, -0.0, 5, 5], [-INF, 1, 2, 3, INF]]),
}

STATISTICS = "sum mean std var min max count median any all".split()
GROUPS = lines("""
    groupby("time.month")
    groupby("phase")
    groupby(regions)
    resample(time="MS")
    groupby_bins("lat", [-90, -60, 0, 15, 30])
""")

CASES = {
    "statistics of groups": [
        *(f"holes.{groups}.{name}()" for groups in GROUPS for name in STATISTICS),
        *each(["sum", "mean", "max", "count", "median"], 'counts.groupby("time.season").@()'),
        *each(["sum", "std", "min", "median"], 'holes.groupby("time.year").@(skipna=False)'),
        *lines("""
            single.groupby("time.dayofyear").mean()
            holes.groupby("time.month").sum(min_count=12)
            holes.groupby("time.month").var(ddof=1)
            holes.groupby("time.month").mean(...)
            holes.groupby("time.month").mean(["lon", "time"])
            holes.groupby("time.month").mean("lat")
            holes.groupby(regions).max(...)
            holes.groupby(regions > 2).count()
            holes.groupby(holes.lat).mean(...)
            holes[:, :1].groupby("time.month").mean()
            (counts.astype(int) * 2**52).groupby("time.year").max()
            (counts.astype(int) * 2**48 + 1).groupby("time.month").sum()
            counts.resample(time="MS").count()
            counts.resample(time="MS").max() => counts.astype("f8").resample(time="MS").max()
            holes.groupby_bins("lon", 3).mean()
            holes.groupby_bins("lon", [0, 120, 240], right=False).mean()
            holes.groupby_bins("lon", [0, 120, 240], include_lowest=True, labels=[7, 5]).sum()
            holes.groupby_bins(regions, [0, 2, 4, 6, 9]).std()
            holes.groupby("time.season").quantile(0.9)
            holes.groupby(regions).quantile([0.1, 0.5])
            holes.resample(time="QS-DEC").quantile([0, 1], ["time", "lat"], skipna=False)
        """),
    ],
    "arithmetic of groups": [
        *each(GROUPS[:2], "holes.@ - holes.@.mean()", "holes.@.max().T / holes.@"),
        *lines("""
            holes.groupby("time.season") > holes.groupby("time.season").quantile([0.2, 0.8])
            x = field.drop_vars("height"); g = "time.month"; \
                r = x.groupby(g) - x[:, :70].groupby(g).max()
            g = holes.groupby(regions.fillna(0)); r = g - g.mean()
            g = holes.groupby_bins("lon", 2); r = g * g.count()
            g = field.drop_vars("height")[:, :186].resample(time="MS"); r = g - g.mean() => \
                x = field.drop_vars("height")[:, :186]; g = x.groupby("time.month"); \
                r = (g - g.mean()).drop_vars("month")
        """),
    ],
    "blocks": [
        *each(STATISTICS, "holes.coarsen(lat=2, lon=3).@()"),
        *each(["trim", "pad"], "holes.coarsen(time=8, lon=4, boundary='@').mean()"),
        *each(["'trim', 'right', 'max'", "'pad', 'right'"], "single.coarsen({'time': 8}, @).sum()"),
        *lines("""
            counts.coarsen(lat=4, lon=1).max()
            counts.coarsen(lat=3, boundary="pad").count()
            holes.coarsen(lat=3, lon=4, boundary={"lat": "pad", "lon": "trim"}).std()
            holes.coarsen(lat=2, coord_func={"lat": "min"}).mean()
            holes.coarsen(lat=4).std(skipna=False, ddof=1).values => \
                holes.values.std(0, ddof=1, keepdims=True)
        """),
    ],
    "order": [
        *each(
            ["holes.values", "single.values", "counts.values"],
            "np.median(@)",
            "np.median(@, axis=1)",
            "np.nanmedian(@, axis=(0, 2), keepdims=True)",
            "np.quantile(@, [0, 0.3, 1.0], axis=-1)",
            "np.nanquantile(@, 0.95, axis=1)",
            "np.percentile(@, [[5, 50], [75, 100]], 0, keepdims=True)",
            "np.nanpercentile(@, 30)",
        ),
        *lines("""
            np.quantile(counts, [0, 1], axis=1)
            np.median(counts > 0, axis=1)
            np.median(odd, axis=1)
            np.nanquantile(odd, [0, 0.5, 1], axis=1) => np.array([[-np.inf, 0, -np.inf], \
                [2, 2.5, 2], [np.inf, 5, np.inf]])
            holes.median("time")
            holes.median(["lat", "lon"], skipna=False)
            single.quantile(0.25, "time")
            holes.quantile([0.25, 0.75])
            holes.quantile(0.5, "time").quantile(0.1, "lat")
            field.values - np.median(field, axis=1, keepdims=True)
            field[field.median(["time", "lon"]) > field.median()]
        """),
    ],
    "histograms": each(
        lines("""
            np.histogram(field)
            np.histogram(counts, 7)
            np.histogram(counts, bins=20, range=(-10, 10))
            np.histogram(counts / 10, bins=30, range=(-1.5, 1.5))
            np.histogram(holes, 5, (270, 285), density=True)
            np.histogram(holes, [250, 270, 270, 281, 283, 290])
            np.histogram(counts, np.arange(-3, 4), weights=counts.astype(int) * 2**50)
            np.histogram(counts, 60, (-60, 60), weights=field)
            np.histogram(counts, 4, weights=holes.where(counts < 10, 1))
            np.histogram(field * 0, 3)
            np.histogram(field[0, 0, 0], 2)
        """),
        "@[0]",
        "@[1]",
    ),
}
