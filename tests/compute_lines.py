"""Lines of `compute` that show every function and its corners, and the arrays that they work on.

A case is an expression, or statements that leave `r`. Where slabmill differs from Python on
purpose, `=>` is followed by the Python that gives its answer."""

import re

import numpy as np
import xarray as xr

rng = np.random.default_rng(14)
NAN, INF = np.nan, np.inf

NDARRAYS = {
    "f": rng.normal(1, 3, (4, 6)),
    "cube": rng.normal(0, 1, (3, 4, 5)),
    "single": np.array([[0.1, 0.5, -999.9], [1e20, NAN, -0.1]], "f4"),
    "odd": np.array([-INF, -2.5, -1, -0.0, 0, 0.5, 1.5, 2, INF, NAN]),
    "gaps": np.array([[1, NAN, 3, -2], [NAN] * 4, [NAN, 5, 5, NAN], [0, -1, 7, 2]]),
    "i": rng.integers(-9, 10, (4, 6)),
    "short": np.array([[-32768, -15, -1], [0, 25, 32767]], "i2"),
    "byte": np.array([0, 1, 7, 128, 200, 255], "u1"),
    "big": np.array([-(2**62) - 1, -1, 0, 2**53, 2**53 + 1, 2**62 + 1]),
    "huge": np.array([2**63 + 1, 2**64 - 1, 0, 2**53 + 1, 2**53 + 1, 2**63], "u8"),
    "m": rng.random((4, 6)) > 0.5,
    "z": np.array([[1 + 2j, 3], [-1j, 4 - 4j]], "c8"),
}

COORDINATES = {"t": [10, 20, 30], "lat": [60.0, 30.0, 0.0, -30.0], "area": ("lat", [1.0, 2, 4, 2])}
field = xr.DataArray(rng.normal(0, 2, (3, 4, 5)), COORDINATES, ["t", "lat", "lon"])
holes = field.copy(data=rng.normal(0, 2, field.shape)).where(rng.random(field.shape) > 0.2)
holes[:, 1, 2] = NAN
DATAARRAYS = {"a": field, "h": holes, "k": (3 * field[0].drop_vars("t").T).astype("i8")}


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def each(words, *patterns):
    return [pattern.replace("@", word) for word in words for pattern in patterns]


UNARY = """negative positive abs absolute fabs sign square sqrt exp expm1 log log2 log10 log1p sin
    cos tan arcsin asin arccos acos arctan atan sinh cosh tanh deg2rad radians rad2deg degrees floor
    ceil trunc rint round around isnan isfinite isinf logical_not""".split()
BINARY = """add subtract multiply divide true_divide floor_divide remainder mod power pow arctan2
    atan2 hypot minimum maximum fmin fmax equal not_equal less less_equal greater greater_equal
    logical_and logical_or logical_xor""".split()
BITWISE = """bitwise_and bitwise_or bitwise_xor left_shift bitwise_left_shift right_shift
    bitwise_right_shift""".split()
COMPARISONS = "== != < <= > >=".split()
TYPES = """bool bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 single
    float64 double complex64 complex128""".split()
WORDS = ["big", "huge"]
INTEGERS = ["short", "byte", *WORDS]
PAD_MODES = "constant edge reflect symmetric wrap mean minimum maximum".split()
STATISTICS = "sum mean std var min max".split()

CASES = {
    "matrices": lines("""
        f @ f.T
        f.T @ f
        f @ i.T
        f[0] @ f.T
        f @ f[0]
        f[0] @ f[1]
        f[:, :1] @ f[:1]
        f[:1] @ f.T
        f @ [1, 2, 3, 4, 5, 6]
        np.ones((2, 4)) @ f
        np.ones((2, 4)) @ np.full((4, 3), 2.5)
        (f.T @ i)[[4, 0, 4], ::-2]
        (f.T @ i)[2]
        r = f * 1; r @= f.T @ f
        cube @ cube[0].T
        f.T @ cube
        cube @ cube[0, 0]
        f[:, 0] @ cube
        np.matmul(cube, cube.swapaxes(1, 2))
        (cube[:, None] @ cube[:2].swapaxes(1, 2)).T
        np.dot(cube, cube.swapaxes(1, 2))
        np.dot(f.T, cube)
        np.dot(f[:, 0], cube)
        np.dot(cube, cube[0, 0])
        np.dot(f, 2)
        f.dot(f.T)
        np.dot(a[0], k)
        gaps @ gaps.T
        gaps.T @ f
        odd.reshape(2, 5) @ odd.reshape(2, 5).T
        odd[:9].reshape(3, 3) @ np.eye(3)
        f.astype("f4") @ f.T.astype("f4")
        i @ i.T
        i.T @ i[::-1]
        short @ short.T => short.astype(int) @ short.T
        byte.reshape(2, 3) @ short.T => byte.reshape(2, 3).astype(int) @ short.T
        big[1:5].reshape(2, 2) @ np.array([[3, -1], [1, 5]])
        m @ m.T
        m[:, :2] @ m[:2, 1:]
        m @ i.T
        a @ k
        a @ h
        a.dot(a.area)
        a.dot(k, dim="lon")
        xr.dot(a.isel(lat=0, lon=0, drop=True), k)
        xr.dot(a[:, :, 0], k)
        xr.dot(a[:, :, 0], k, dim=["lat", "t"])
        xr.dot(h[:, :, 0], k, dim=...)
        xr.dot(a[:, :, 0], a.area, k, dim="lat")
        xr.dot(k, dim="lat")
        np.linalg.eigvalsh(f[:, :4])
        np.linalg.eigvalsh(i[:, :4], "U")
        np.linalg.eigvalsh(cube[:, :, :4])
        np.linalg.eigh(np.cov(f))[0]
        w, v = np.linalg.eigh(cube[:, :, :4], UPLO="U"); r = abs(v)
        w, v = np.linalg.eigh(np.cov(f)); r = v * w @ v.T / 99
        np.linalg.eigh(f[:1, :1])[1]
        f[int(np.linalg.eigvalsh(f @ f.T).argmax())]
        np.linalg.inv(f[:, :4])
        np.linalg.inv(cube[:, :2, :2])
        np.linalg.inv(f[:2, :2].astype("f4"))
        np.linalg.inv(np.diag([1e-30, 1, 1e30]))
        np.linalg.solve(f[:, :4], f[:, 5])
        np.linalg.solve(f[:, :4], i)
        np.linalg.solve(f[:, :4], cube)
        np.linalg.solve(cube[:, :2, :2], f[0, :2])
        np.linalg.solve(f[:1, :1], f[:1])
    """),
    "unary": [f"np.{name}({x})" for name in UNARY for x in ("odd", "k")],
    "binary": [
        *(f"np.{name}(odd[:, None], odd)" for name in BINARY),
        *(f"np.{name}(k, a.t // 10)" for name in BINARY),
        *(f"2.5 {op} f" for op in "+ - * / // % **".split()),
        *(f"odd ** {power}" for power in (2, 0.5, -1, 3, 0)),
        *(f"single {op} {value}" for op in COMPARISONS for value in (0.1, -0.1, 1e20)),
        *lines("""
            -999.9 == single
            np.where(single > 0, single, 0.1) == 0.1
            single * 2 + 1
            single * np.float64(2)
            single * m[:2, :3]
            single * short => single * short.astype("f8")
            f + [1, 2, 3, 4, 5, 6]
            abs(-f)
            +f
            f.round(2)
            a.round(-1)
            h.isnull()
            h.notnull()
            k.notnull()
        """),
    ],
    "integers": [
        *(f"np.{name}(i, byte % 5)" for name in BITWISE),
        *(f"np.{name}(short)" for name in ("invert", "bitwise_not", "bitwise_invert")),
        *(f"{x}[:, None] {op} {y}" for op in COMPARISONS for x in WORDS for y in WORDS),
        *(f"m {op} m[0]" for op in "+ * / & | ^ << == <".split()),
        *(f"{x} {op} {n}" for x in INTEGERS for op in ("<<", ">>") for n in (3, 70)),
        *lines("""
            short + short => short.astype("i8") * 2
            short * short[::-1] => short.astype("i8") * short[::-1]
            short ** 3 => short.astype("i8") ** 3
            -short => -short.astype("i8")
            abs(short) => abs(short.astype("i8"))
            byte - 300 => byte.astype("i8") - 300
            np.sqrt(byte) => np.sqrt(byte.astype("f8"))
            1 / (short * -1) => 1 / (short.astype("i8") * -1)
            1 / -byte => 1 / -byte.astype("i8")
            1 / (i // -20)
            big + 1
            big // -7
            big % -7
            abs(big)
            big == 2**53 + 1
            huge > 2**63
            huge >= -1
            byte < 300
            big * 0.5
            np.maximum(big, 2**53 + 1)
            np.minimum(huge, huge[::-1])
            np.maximum(short, byte[:3])
            np.round(short, -1) => np.round(short.astype("i8"), -1)
            np.round(big, -2) => np.array([round(int(value), -2) for value in big])
            ~byte
            ~huge
            ~m
            huge & 0xFFFFFFFFFFFFFF00
            short & byte[3:]
            m + 1
            m * 0.5
            abs(m)
            np.floor(short)
            np.sign(big)
        """),
    ],
    "masking": lines("""
        np.where(m, f, 0)
        np.where(odd, 1, 0.5)
        np.where(m, big, 7)
        np.where(m, byte, 255)
        np.where(m, big, f)
        np.where(a > 0, a, h)
        xr.where(k > 0, a, -1)
        xr.where(m, 1, 0)
        a.where(k > 0)
        k.where(h > 0, a)
        k.where(k > 0)
        k.astype("i2").where(k > 0, -1)
        k.astype("i2").where(k > 0) => k.where(k > 0)
        h.fillna(0)
        h.fillna(k)
        k.fillna(0.5)
        np.clip(odd, -1, 1)
        np.clip(f, 2, 1)
        np.clip(f, None, i)
        np.clip(f, min=0)
        np.clip(byte, -5, 300)
        byte.clip(0.5, 100)
        f.clip(max=np.nan)
        h.clip(k, 3)
        np.clip(h, 0, 1)
        np.nan_to_num(odd)
        np.nan_to_num(single / 0)
        np.nan_to_num(odd, nan=np.inf, posinf=9, neginf=-9)
        np.nan_to_num(k)
        np.isin(i, [1, -3, 5])
        np.isin(i, 3, invert=True)
        np.isin(i, [])
        np.isin(odd, [np.nan, 0, np.inf])
        np.isin(i, np.arange(-5, 5000, 3))
        np.isin(odd, np.arange(-20, 2) / 2)
        np.isin(big, np.arange(20) + (2**53 + 1))
        np.isin(huge, huge[[0, 0, 0, 0, 0, 2, 2, 2, 3]])
        k.isin(i)
    """),
    "small values": [
        *(f"np.{name}(abs(f))" for name in TYPES),
        *lines("""
            f.astype(int)
            (f / 9).astype(bool)
            f.astype("f4").astype(float)
            f.astype("<i2") * 0.5
            np.astype(i, "int8")
            a.astype(k.dtype)
            big.astype(np.float32)
            z.astype("c16")
            np.copy(a)
            f.copy()
            a.copy()
            np.asarray(a)
            np.array([[1, 2.5], [True, -0.0]])
            np.array([True, False])
            np.array([1, 2**62 + 1])
            np.array([2**63, 2**64 - 1])
            np.array([1.9, -1.9], dtype=int)
            np.array([f[0], i[1], [1, 2, 3, 4, 5, 6]])
            np.array([f.max(), 1])
            np.array([np.pi, np.e, np.nan, -np.inf])
            np.zeros(3)
            np.ones((2, 3), np.int16)
            np.zeros((), bool)
            np.full((2, 6), byte)
            np.full(2, 7)
            np.zeros((10**6, 10**6))[5, :3] => np.zeros(3)
            np.zeros_like(short)
            np.ones_like(a, dtype="f4", shape=(2, 1))
            np.full_like(i, 2.9)
            xr.zeros_like(k)
            xr.ones_like(a, int)
            xr.full_like(h, np.nan)
            np.arange(5)
            np.arange(10, -3, -4)
            np.arange(1, 2, 0.1)
            1 / np.arange(0, -1, -0.25)
            np.arange(3, dtype="f4")
            np.arange(2**62, 2**62 + 3)
            np.arange(10**14)[-2:] => np.arange(10**14 - 2, 10**14)
            np.linspace(0, 1)
            np.linspace(f.min(), f.max(), 7, endpoint=False)
            np.linspace(2, 3, 1)
            np.linspace(-3, 3, 5, dtype=int)
            np.linspace([0, 1], 5, 3)
            np.linspace(0, 1, 5, retstep=True)[1]
            np.eye(3)
            np.eye(2, 4, -1, int)
            np.eye(10**7)[9:11, 8:12] => np.eye(2, 4, 1)
            np.diag(odd)
            np.diag(byte, 2)
            np.diag(big, -1)
            np.diag(f, 3)
            np.diag(f, -1)
            np.outer(f[:2, :2], a.lat)
            cube.shape + a.shape + np.shape(f)
            f.ndim, a.ndim, np.ndim(3), f.size, a.size, np.size(cube, 1), len(f), len(a.dims)
            a.sizes["lat"], len(a.sizes), len([])
            np.zeros(2, short.dtype)
            a.mean(a.dims[1:])
            a.values
            a.data
            a.lat
            a["area"]
            a.lon
            a[0].t
            xr.DataArray(f, dims=["lat", "n"], name="named") * a
            xr.DataArray(f)
            xr.DataArray([1, 2], dims="n")
        """),
    ],
    "python": lines("""
        7 // -2, -7 % 3, 7 % -3, 2**10, -2**2, 1 << 40, -9 >> 1, 6 & 3, 6 | 3, 6 ^ 3, ~5
        True + True, True - 2
        7 / 2, 2**-1, 7.5 // -2, -7.5 % 2, 1 // 0.1, 1 % 0.1, 4**0.5, 1e308 * 10
        abs(-2.5), 10**20 / 3
        1 < 2, 2 <= 1, 2**53 + 1 > 2.0**53, 1 == 1.0, np.nan != np.nan, True & False, 3 >= 3
        2**64 - 1
        int(-2.7), int(True), int(i[0, 0]), abs(-3)
        float(3), float(f[1, 1])
        bool(0.0), bool(np.nan)
        single * float(f[0, 0])
        [1, 2] + [3] * 2 + 2 * [0] + [5] * -1
        (1, 2, 3, 4)[::-2] + (9,)
        [1, 2, 3][-1]
        {"u": 1, 2: 5, "u": 3}["u"]
        a.isel(dict(t=slice(2), lon=slice(4, None, -2)))
        p, r = f.shape
        p, r, q = cube
        (r,) = [f]
        p, r = 1, 2; p, r = r, p
        p = r = f + 1
        r = [1]; r += (2,)
        r = 3; r **= 2; r -= 1
        r = f; p = r; p -= 1 => f
        r = i; r /= 2 => i / 2
        p = np.sqrt; r = p(4)
        p = f.mean; r = p(axis=0)
        import numpy as p; r = p.sqrt(2)
        import xarray as p; r = p.where(m, 1, 2)
        da.corrcoef(f) => np.corrcoef(f)
        signal = f; r = signal.T
    """),
    "indexing": lines("""
        f[1]
        f[-1, -2]
        f[::-1, 1:100:2]
        f[-100:3, 4:-100:-3]
        f[..., None, 2]
        f[np.newaxis, :, np.newaxis]
        f[()]
        f[[3, -4, 3]]
        f[:, (0, 2)]
        f[:, [[0, 1], [5, 4]]]
        f[:, f[0].argmax()]
        f[m]
        f[:, m[0]]
        f[[True, False, True, False], 1:3]
        cube[1, :, [0, 4]]
        cube[:, 1, [0, 4]]
        cube[None, 1, ..., 2, [0, 4]]
        cube[[2, 0], None, 1]
        cube[:, cube[0] > 0]
        cube[cube[..., 0] > 0, ::2]
        cube[0, :, [[1], [2]]]
        z[::-1, 0]
        a[1, ::-1]
        a[..., [0, 3]]
        a[0, :, [0, 3]]
        a[[0, 2], [1, 3]]
        a[:, a.lat > 0]
        a[{"lon": 1}]
        a.isel(lat=-1, t=[2, 0])
        a.isel(lat=1, drop=True)
        a.isel(lat=a.area < 3)
        a.isel(t=a.mean(["lat", "lon"]).argmax("t"))
        np.take(f, [7, -1])
        np.take(cube, 2, axis=1)
        f.take([[0, 9], [-8, 2]], 1, mode="wrap")
        f.take([-2, 9], 0, mode="clip")
        np.take(a, [2, 0], 1) => a.isel(lat=[2, 0])
        np.delete(f, 2, axis=0)
        np.delete(f, [5, 0, -1, 2], 1)
        np.delete(f, slice(1, None, 2), 1)
        np.delete(f, slice(4, 1, -1), 1)
        np.delete(f, m[0], 1)
        np.delete(f, [], 1)
        np.delete(f, 3)
        np.delete(np.arange(10**12), [0, 3, 4])[:5] => np.array([1, 2, 5, 6, 7])
        f[0, 0, ...][f[0, 0, ...] < 99]
        f[1:, f.max() > 0, ::2]
        np.delete(a, 1, 1) => a.isel(lat=[0, 2, 3])
    """),
    "assignment": [
        f"r = {x}.copy(); {statement}"
        for x, statement in (line.split(": ", 1) for line in lines("""
            f: r[r < 0] = 0
            f: r[r.mean() > 0] = byte
            f[0, 0, ...]: r[r < 99] = 7
            f[0, 0, ...]: r[r > 99] = 7
            f[0, 0, ...]: r[r < 99] += 1
            a[0, 0, 0]: r[r < 99] = 7 => r = 0 * a[0, 0, 0] + 7
            f: r[m] = np.nan
            f: r[m] = i[m]
            f: r[m] *= 2
            f: r[m] -= f[m] / 2
            f: r[r > 1e9] = 1
            f: r[m[:, 0]] = byte
            f: r[1:3, m[0]] = [[7], [8]]
            f: r[1] = 5
            f: r[...] = byte
            f: r[1:3, ::2] = -1
            f: r[3:0:-1, 2:] = i[:3, :4]
            f: r[::-2, 1::3] = [[1, 2], [3, 4]]
            f: r[2:2] = 9
            f: r[:, [4, 0, 4]] = [1, 2, 3]
            f: r[[0, 2]] += 1
            f: r[:, 1:] -= r[:, :-1]
            f: r[0] = np.ones((1, 1, 6))
            f: r[:, None, 0] = i[:, :1]
            cube: r[1, :, [0, 4]] = f[:2, :4]
            cube: r[:, r[0] > 0] = [[1], [2], [3]]
            cube: r[r[..., 0] > 0] = [1, 2, 3, 4, 5]
            i: r[m] = -2.9
            i: r[0] = f[0]
            i: r[r > 0] //= 2
            big: r[0] = 2**53 + 1
            big: r[abs(r) < 9] *= 4
            byte: r[r > 5] -= 5
            m: r[0] = 3
            single: r[r == -999.9] = np.nan
            a: r[0] = 0
            a: r[:, 0] = h[:, 2]
            a: r[1, :, :] = k
            a: r[:, a.lat > 0] = np.nan
            a: r[dict(lon=[0, 2], t=1)] += 1
            a: r[[0, 2], [1, 3]] = 7
            h: r[r < 0] = 0 => h.where(~(h < 0), 0)
            a: r[(r < 0).T] = 0 => a.clip(0)
        """))
    ],
    "shape": [
        *(f"np.pad(f, ((1, 9), (7, 2)), '{mode}')" for mode in PAD_MODES),
        *lines("""
            cube.T
            a.T
            np.transpose(cube)
            np.permute_dims(cube, (1, -1, 0))
            cube.transpose(2, 0, 1)
            cube.transpose((0, 2, 1))
            a.transpose()
            a.transpose("lon", ...)
            a.transpose("lat", ..., "t")
            np.swapaxes(cube, 0, -1)
            z.swapaxes(0, 1)
            np.moveaxis(cube, 0, -1)
            np.moveaxis(cube, [0, 1], [2, 0])
            np.squeeze(cube[:1, :, :1])
            cube[:1, :, :1].squeeze(-1)
            a[:1, :1].squeeze("lat")
            a[:1, :1].squeeze(drop=True)
            np.squeeze(a[:1], 0)
            np.expand_dims(f, (0, -1))
            np.expand_dims(a, 1)
            a.expand_dims(["u", "v"], axis=[4, 1])
            a.expand_dims({"u": 2, "v": [0.5, 1.5]})
            np.flip(cube)
            np.flip(a, (0, 1))
            np.roll(f, 7)
            np.roll(cube, (1, -7), (0, 2))
            np.roll(a, 1, (0, 1))
            a.roll(lat=1)
            a.roll({"t": -1}, roll_coords=True)
            np.reshape(cube, (12, 5))
            cube.reshape(3, 2, 2, -1)
            f.reshape((6, 4))
            cube.reshape(5, -1, order="F")
            np.ravel(a)
            f.ravel("F")
            f.T.flatten()
            np.broadcast_to(byte, (2, 3, 6))
            np.concatenate([f, i, m])
            np.concat((short, byte.reshape(2, 3)), axis=-1)
            np.concatenate([f, cube], None)
            np.concatenate([big, [1]])
            np.concatenate([z, z.T])
            np.stack([f, 2 * f], 1)
            np.stack([a, h], axis=-1)
            np.hstack([byte, 1, big])
            np.hstack([f, m])
            np.vstack([f, byte])
            xr.concat([a, h], "member")
            xr.concat([a[2:], h[:2]], dim="t")
            np.pad(short, 1, constant_values=(7, -2.5))
            np.pad(f, [(1, 0), (0, 2)], constant_values=[(1, 2), (3, 4)])
            np.pad(i, (2, 1), "mean")
            np.pad(z, 1)
            np.pad(byte, 10**12)[10**12 - 1 : 10**12 + 3] => np.pad(byte, 1)[:4]
            k.pad(lon=(1, 2))
            k.pad({"lon": 1}, constant_values=5)
            a.pad(lon=2, lat=1, mode="edge")
        """),
    ],
    "reductions": [
        *each(STATISTICS, "np.@(gaps, 1)", "np.@(cube, (0, -1), keepdims=True)", "np.@(h, axis=0)"),
        *each(STATISTICS, "i.@()", "m.@(0)", "k.@(...)"),
        *each(STATISTICS, "h.@('t')", "h.@(['lon', 't'], skipna=False)", "h.@([])"),
        *each(STATISTICS, "np.nan@(gaps, axis=1)", "np.nan@(h)", "np.nan@(i, 0)"),
        *each(["any", "all"], "odd.@()", "i.@(1)", "k.@('lat')"),
        *each(["min", "max"], "cube.arg@()", "gaps.arg@(1, keepdims=True)", "huge.arg@()"),
        *each(["min", "max"], "big.arg@()", "h.arg@('lon')", "h.arg@('t', skipna=False)"),
        *lines("""
            np.amin(big), np.amax(big), big.sum()
            huge.min(), huge.max()
            short.max(0)
            short.sum(1)
            byte.sum() => byte.astype("i8").sum()
            single.mean(1)
            single.sum(0, dtype=np.float64)
            short.sum(dtype=float)
            short.sum(0, dtype="i4")
            np.nansum([np.inf, -np.inf, np.nan])
            f.sum(axis=())
            f.std(1, ddof=1)
            f.var(0, ddof=4)
            np.nanvar(gaps, 1, ddof=2)
            h.std("t", ddof=1)
            h.sum("t", min_count=3)
            h.sum("t", min_count=0)
            k.sum("lat", min_count=9)
            k.sum("lat", skipna=True, min_count=9)
            h.count("t")
            k.count()
            h[0, 1, 2].sum(), h[0, 1, 2].sum([])
            a.mean(axis=1, keepdims=True)
            a - a.mean("lon", keepdims=True) => a - a.mean("lon")
            np.any(m, 0), np.all(m, 0)
            np.argmin(f, 0), np.argmax(f, 0)
            np.nanargmin(gaps, 0), np.nanargmax(gaps, 0)
            h.idxmax("t")
            h.idxmin("lat", skipna=False)
            h.idxmin("t", fill_value=-1)
            k.idxmax("lat")
            a[:, 0, 0].idxmin()
            np.count_nonzero(odd)
            np.count_nonzero(k, axis=1, keepdims=True)
            np.ptp(gaps, 0)
            np.ptp(short) => np.ptp(short.astype("i8"))
        """),
    ],
    "weighted": [
        *each("None 0 1 2 3 -1 np.inf -np.inf".split(), "np.linalg.norm(f, @, 1)"),
        *each("'fro' 1 -1 np.inf -np.inf".split(), "np.linalg.norm(cube, @, (2, 0), True)"),
        *lines("""
            np.linalg.norm(cube)
            np.linalg.norm(short, 1)
            np.average(i)
            np.average(f, weights=abs(i))
            np.average(a, 1, a.area, keepdims=True)
            np.average(cube, (2, 0), np.arange(15).reshape(5, 3))
            np.average(f, 1, byte, returned=True)
            np.average(f, 0, returned=True)
            np.trapezoid(f)
            np.trapezoid(single, dx=0.5, axis=0)
            np.trapezoid(a, a.lat, axis=1)
            np.trapezoid(f, i, axis=0)
            np.trapezoid(f[:1], axis=0)
            np.cov(f)
            np.cov(f, rowvar=False, bias=True)
            np.cov(f[0], i[1], ddof=2)
            np.cov(f, i, False)
            np.cov(byte)
            np.cov(f, ddof=6)
            np.cov(f, dtype="f4")
            np.cov(f, fweights=byte)
            np.cov(f, rowvar=False, fweights=[1, 2, 3, 1], aweights=a.area)
            np.corrcoef(gaps)
            np.corrcoef(f.T, i[0], rowvar=False)
            np.corrcoef(a[0])
            xr.cov(a, h, "t")
            xr.cov(a[0], a[1], "lat")
            xr.cov(k, h, ["lon", "lat"], ddof=0)
            xr.cov(a, h, "lat", weights=a.area)
            xr.cov(a.where(a < 1.5, np.inf), h, "t")
            xr.cov(a.where(a < 1.5, np.inf), h.where(h > -1, -np.inf), "lat", ddof=0)
            xr.cov(h, a.where(a < 1.5, np.inf), "t", weights=a.t)
            xr.corr(a, h)
            xr.corr(h, k, "lon")
            xr.corr(h, a, ["lat", "lon"], weights=a.area)
        """),
    ],
}  # fmt: skip


def program(case):
    """The statements that leave a case's answer in `r`."""
    return case if " = " in case else f"r = {case}"


def write_inputs(text):
    """Stores the arrays that the lines may name, and gives the job's `inputs`."""
    inputs = {}
    for name in sorted(set(re.findall(r"\w+", text)) & {*NDARRAYS, *DATAARRAYS}):
        if name in NDARRAYS:
            np.save(name, NDARRAYS[name])
            inputs[name] = {"files": f"{name}.npy"}
        else:
            DATAARRAYS[name].to_dataset(name=name).to_netcdf(f"{name}.nc")
            inputs[name] = {"files": f"{name}.nc", "dataset": name}
    return inputs
