"""Rows that defeat naive sums, and their statistics in extended precision."""

import numpy as np


def _first(value):
    def make(x):
        x[::2, 0] = value
        return x

    return make


def _ramp(x):
    return np.linspace(0, 1, x.shape[1])


FINITE = {
    "noise": lambda x: x,
    "mean 1e6 times the spread": lambda x: x + 1e6,
    "mean 1e12 times the spread": lambda x: x + 1e12,
    "outlier first": _first(1e9),
    "trend": lambda x: x + 1e9 * _ramp(x) * np.cos(np.arange(len(x)))[:, None],
    "step": lambda x: x + 1e9 * (_ramp(x) > 0.01),
    "two values": lambda x: np.where(x > 1, 0.7, 0.1),
}
KINDS = FINITE | {
    "NaN first": lambda x: _first(np.nan)(x + 1e12),
    "infinity first": lambda x: _first(np.inf)(x + 1e12),
}


def make(kind, rows, length):
    rng = np.random.default_rng(rows)
    return KINDS[kind](rng.normal(size=(rows, length)) + rng.normal(size=length))


def _centered(x):
    """The mean is taken out twice, as even 64 bits round it too coarsely to center with."""
    x = np.ascontiguousarray(x, np.longdouble)
    rough = x.mean(-1, keepdims=True)
    rest = (x - rough).mean(-1, keepdims=True)
    return np.where(np.isfinite(rough), rough + rest, rough)[..., 0], x - rough - rest


@np.errstate(invalid="ignore")
def reference(x, skipna=False, correlated=4):
    """The rows' means and variances, and the correlations of the first few."""
    present = ~np.isnan(x) | (not skipna)
    parts = [_centered(row[kept]) for row, kept in zip(x, present)]
    r = np.empty((correlated, correlated), np.longdouble)
    for i, j in zip(*np.tril_indices(correlated)):
        u, v = _centered(x[[i, j]][:, present[i] & present[j]])[1]
        r[i, j] = r[j, i] = (u * v).sum() / np.sqrt((u * u).sum() * (v * v).sum())
    means, variances = zip(*((mean, (off * off).mean()) for mean, off in parts))
    return {"mean": np.array(means), "var": np.array(variances), "corrcoef": r}


@np.errstate(invalid="ignore")
def errors(found, wanted):
    """The largest of each: relative for variances, absolute for correlations, and for means
    relative to the larger of the mean and the spread. NaN where only one side is finite."""
    scales = {
        "mean": np.fmax(np.abs(wanted["mean"]), np.sqrt(wanted["var"])),
        "var": wanted["var"],
        "corrcoef": 1,
    }
    worst = {}
    for name, right in wanted.items():
        values = found[name][tuple(map(slice, right.shape))]
        same = (values == right) | (np.isnan(values) & np.isnan(right))
        worst[name] = float(np.where(same, 0, np.abs(values - right) / scales[name]).max())
    return worst
