"""Lines that show the windows and filters, in the form of those in compute_lines.py."""

import numpy as np
import xarray as xr
from compute_lines import DATAARRAYS, INF, NAN, NDARRAYS, each, lines

rng = np.random.default_rng(16)

ARRAYS = NDARRAYS | DATAARRAYS
ARRAYS |= {
    "w": rng.normal(3, 1, (11, 700)),
    "v": rng.normal(0, 1, (9000, 3)).cumsum(axis=0),
    "counts": rng.integers(-3000, 3000, (300, 10), "i2"),
    "ws": rng.normal(0, 1, (2, 300)).astype("f4"),
    "s": xr.DataArray([1e16, 1, 1, NAN, 2, INF, 3, 4, -INF, 5, 5, 5, 5], dims="n"),
}
days = {"time": ("time", [0, 1, 3, 4, 8.5], {"units": "days since 2000-01-01"})}
ARRAYS["d"] = xr.decode_cf(xr.Dataset({"d": ("time", rng.normal(0, 1, 5))}, days))["d"]
days["time"][2]["calendar"] = "noleap"
ARRAYS["e"] = xr.decode_cf(xr.Dataset({"e": ("time", rng.normal(0, 1, 5))}, days))["e"]

ROLLED = "sum mean std var min max count median".split()
MODES = "reflect constant nearest mirror wrap grid-mirror grid-constant grid-wrap".split()
BANDS = ["0.2", "0.3, 'high'", "[0.1, 0.4], 'bandpass'", "[40, 70], 'bandstop', fs=500"]
LOW, SLOW = "signal.butter(3, 0.2, output='sos')", "signal.butter(2, 1, 'hp', fs=5e3, output='sos')"

CASES = {
    "rolling": [
        *each(
            ROLLED,
            "a.rolling(lon=3).@()",
            "h.rolling(lon=4, center=True, min_periods=2).@()",
            "h.rolling({'t': 1}).@()",
            "h.rolling(t=9, min_periods=1, center=True).@()",
            "a.rolling(t=4).@()",
            "k.rolling(lat=2).@()",
            "a.rolling(lat=2, lon=3).@()",
            "h.rolling(t=2, lon=3, lat=3, center={'lat': True}, min_periods=5).@()",
            "h.rolling(lat=3, min_periods=1).@()[::-1, [3, 0, 1], 2]",
            "s.rolling(n=2, min_periods=1).@()[2:]",
            "s.rolling(n=3).@()[3:]",
            "(a / (abs(a) < 2)).rolling(lon=2, lat=2, min_periods=1).@()",
        ),
        *lines("""
            h.rolling(lon=3, min_periods=1).std(ddof=1)
            h.rolling(lon=3, t=2, min_periods=1).var(ddof=2)
            (a * 0 + 0.1).rolling(lon=3, t=3, min_periods=1).std() == 0 => a == a
            a.astype("f4").rolling(lon=2).max()
            (a > 0).rolling(lon=2).sum()
            a - a.rolling(lon=3, center=True).mean()
        """),
    ],
    "differences": [
        *each(["f", "i", "m", "a"], "np.diff(@)", "np.diff(@, 2, axis=0)", "np.diff(@, 0)"),
        *each("1 -2 0 7".split(), "a.shift(lon=@)", "k.shift({'lat': @}, fill_value=-1)"),
        *each(["f", "i", "m", "gaps"], "np.cumsum(@)", "@.cumsum(0)", "np.nancumsum(@, axis=-1)"),
        *each("1 2".split(), "np.gradient(f, edge_order=@)", "a.differentiate('area', @)[0, :1]",
              "np.gradient(i, [0, 1, 3, 4, 8, 9], axis=1, edge_order=@)",
              "h.differentiate('lat', edge_order=@)", "d.differentiate('time', @, 'h').values"),
        *lines("""
            np.diff(byte[::-1]) => np.diff(byte[::-1].astype("i8"))
            np.diff(f, prepend=0, append=f[:, :2])
            np.diff(i, axis=0, prepend=0.5)
            h.diff("lat")
            a.diff("lat", 2, label="lower")
            k.diff("lon", label="lower")
            k.shift(lat=1, lon=-1) => k.astype("f8").shift(lat=1, lon=-1)
            (k.astype("f4") / 3).shift(lat=1).astype(float) => (k / 3).shift(lat=1)
            np.cumsum(big[:5])
            v[np.cumsum(abs(v[:, 0])) < 5e4]
            w[:, ndimage.uniform_filter(w, 3).max(axis=0) > 3.5]
            np.cumsum(odd[::-1][1:])
            np.cumsum(counts, axis=0)
            np.cumsum(v, axis=0)[::-7]
            np.cumsum(v.astype(int) * (2**33 + 1), axis=0)
            np.cumsum(np.where(v == v[5000], np.inf, v), axis=0)[:, 0]
            np.cumsum(h, axis=1)
            h.cumsum()
            h.cumsum("lon", skipna=False)
            k.cumsum(["lat", "lon"])
            np.gradient(f[:2, 0])
            np.gradient(f, 0.5)
            np.gradient(f, 2, np.arange(6) ** 2)
            np.gradient(cube, 3, 0.1, axis=(2, 0))
            np.gradient(gaps, np.arange(4) * 2, axis=1)
            np.gradient(ws, axis=1)
            np.gradient(np.where(v > 0, v, np.nan), np.arange(9000), axis=0)
            np.gradient(v, np.arange(9000) ** 1.1, axis=0)
            a.differentiate("lon")
            d.differentiate("time").values * 1e14
            e.differentiate("time").values * 1e5
        """),
    ],
    "design": [
        *each(BANDS, "signal.butter(1, @)", "signal.butter(4, @)",
              "signal.butter(3, @, output='sos')", "signal.butter(8, @, output='sos')",
              "signal.sosfilt(signal.tf2sos(signal.butter(3, @)[0], signal.butter(3, @)[1]), w)"),
        *lines("""
            signal.butter(5, [300, 6000], "bandpass", fs=30000, output="sos")
            signal.iirnotch(50, 30, fs=1000)
            signal.iirnotch(0.3, 2)
            b, c = signal.iirnotch(60, 20, 500); r = signal.tf2sos(b, c)
            signal.tf2sos([0, 1, 0.5, 0], [2, 0.1])
            signal.tf2sos(3, 2)
        """),
    ],
    "filters": [
        *each(["'odd'", "'even'", "'constant'", "None", "padlen=0", "padlen=299"],
              f"signal.sosfiltfilt({LOW}, counts, 0, @)", f"signal.sosfiltfilt({SLOW}, v, 0, @)",
              "signal.filtfilt([1, 2], [2, -1, 0.3], w, -1, @)",
              "signal.filtfilt([1, 2, 4, 3], 2, w, -1, @)"),
        *each(["5", "1", "4, 3", "13, zero_phase=False", "3, ftype='fir'", "4, 7, 'fir'",
               "3, 8, 'fir', zero_phase=False"], "signal.decimate(w, @)"),
        *each([LOW, SLOW], "signal.sosfilt(@, w)", "signal.sosfilt(@, v, axis=0)[::-3]",
              "signal.sosfiltfilt(@, v, axis=0)[[8000, 5, 6, 7, 4100], 1]",
              "signal.sosfiltfilt(@, v.T)[:, 5::2500]", "signal.sosfilt(@, ws)"),
        *lines("""
            signal.sosfiltfilt(signal.butter(13, [0.2, 0.5], "band", output="sos"), w)
            signal.sosfilt([1, 0, 0, 1, -0.5, 0], w[0])
            signal.lfilter([1], [1, -0.9999], v, 0)
            signal.lfilter([1, 2, 3], [2], h)
            signal.lfilter(2.0, 4, i)
            signal.lfilter(np.ones(300) / 300, 1, w)
            b, c = signal.butter(4, 0.1); r = signal.filtfilt(b, c, w)
            b, c = signal.iirnotch(50, 30, 30000); r = signal.filtfilt(b, c, v, axis=0)
            signal.decimate(v, 200, axis=0)
            signal.decimate(counts, 3, axis=0)
            signal.decimate(ws, 2)
            signal.decimate(counts / np.arange(1, 11), 2, axis=0)
            signal.decimate(np.arange(10) * abs(counts).astype("u2") * 0.5, 2, axis=0)
            signal.decimate(2.5 * abs(counts).astype("u2"), 2, axis=0)
            signal.decimate(np.arange(300.0) * counts.T, 2)
            signal.decimate(1 / ws.astype(float), 2)
        """),
    ],
    "spectra": [
        *each("1 2 7 64 100 700 1000".split(), "signal.welch(w, nperseg=@)"),
        *each("hamming blackman blackmanharris flattop boxcar".split(), "signal.welch(w, 50, '@')"),
        *lines("""
            signal.welch(counts, 1000, axis=0) => signal.welch(counts * 1.0, 1000, axis=0)
            signal.welch(w, nperseg=50, noverlap=49, nfft=128, detrend="linear")
            signal.welch(w, nperseg=64, noverlap=0, nfft=77, detrend=False, scaling="spectrum")
            signal.welch(w, window=np.arange(1, 10), return_onesided=False)
            signal.welch(w[0], nperseg=16, return_onesided=False)
            signal.welch(ws)
            signal.welch(v[:, 0], nperseg=100)
            signal.welch(w, nperseg=60, average="median")
            signal.welch(w, nperseg=64, average="median")
            signal.welch(w, nperseg=64)[1][::2, [7, 3, 4]]
            signal.welch(w, nperseg=600)[1][3, ::-5]
            signal.welch(h.values, nperseg=3, axis=1)
        """),
    ],
    "smoothing": [
        *each(MODES, "ndimage.gaussian_filter(cube, 1.5, mode='@', cval=2)",
              "ndimage.uniform_filter(w, (4, 9), mode='@', cval=-1)",
              "ndimage.uniform_filter(f[:1], 15, mode='@')"),
        *lines("""
            ndimage.gaussian_filter(w, (0, 3), order=(0, 1))
            ndimage.gaussian_filter(w, 2, 2, truncate=2.5, mode=["wrap", "nearest"])
            ndimage.gaussian_filter(a, np.array([1, 0.7]), radius=[1, 5], axes=(2, 0))
            ndimage.gaussian_filter(ws, 2, axes=-1)
            ndimage.gaussian_filter(gaps, 0.3)
            ndimage.gaussian_filter(i, 1) => ndimage.gaussian_filter(i * 1.0, 1)
            ndimage.uniform_filter(cube)
            ndimage.uniform_filter(w, 4, origin=(-2, 1))
            ndimage.uniform_filter(counts, 1) => counts * 1.0
            ndimage.uniform_filter(s, 3)[2:-1] => s.rolling(n=3).mean().values[3:]
        """),
    ],
}  # fmt: skip

REFUSED = """
    signal.butter(3, 600, fs=1000) => between 0 and the Nyquist frequency, 500, but has 600
    signal.butter(3, 30) => give the sampling rate as fs
    signal.butter(3, 0.2, "band") => two frequencies for a band
    signal.butter(3, [0.4, 0.2], "band") => edges must rise
    signal.butter(40, 0.2) => from 1 to 32
    signal.butter(2, 0.2, analog=True) => an analog filter
    signal.iirnotch(50, 0, 1000) => Q must be a number above 0
    signal.lfilter([1], [1, -1.01], w) => the filter is unstable
    signal.filtfilt(signal.butter(12, 0.002)[0], signal.butter(12, 0.002)[1], w) => output="sos"
    signal.sosfilt([1, 0, 0, 1, 0, 1], w) => the filter is unstable
    signal.sosfilt([1, 0, 0, 2, 0, 0], w) => sos[:, 3] must be all 1
    signal.sosfilt([1, 0, 0], w) => rows of 6 numbers
    signal.lfilter([np.nan], 1, w) => b must be finite
    signal.lfilter(1, [0, 1], w) => a[0] must not be 0
    signal.decimate(w, 2, axis=0) => must be longer than the 27 values that pad it
    signal.welch(w, nperseg=8, noverlap=8) => less than nperseg
    signal.welch(w, window=("tukey", 0.5)) => window must be one of "hann"
    signal.welch(w, nfft=2**40) => does not fit resources.memory
    ndimage.gaussian_filter(w, (1, 2, 3)) => one for each of the 2 axes
    ndimage.uniform_filter(w, 3, origin=2) => inside the window
    a.rolling(lon=0).mean() => a window must be 1 or more
    a.rolling(lon=2, min_periods=0).mean() => min_periods must be 1 or more
    a.rolling(time=2).mean() => no dimension "time"
    a.rolling().mean() => needs a window
    np.diff(f, 4, axis=0) => would be empty
    np.gradient(f[:2], axis=0, edge_order=2) => too short for a gradient
    np.gradient(f, [1, 2, 3], axis=0) => the positions along axis 0
"""

FAIL_IN_THE_RUN = """
    signal.lfilter([1], [1, -0.5], gaps) => with fillna
    signal.sosfiltfilt(signal.butter(2, 1e-4, output="sos"), 1 / (v - v[99]), 0) => with fillna
    np.cumsum(big[3:] + 2**61 + 2**60) => does not fit int64
"""
