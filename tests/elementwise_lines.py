"""Cases for elementwise functions, small values and Python's own.

A case is as in compute_lines.py."""

from compute_lines import lines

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

CASES = {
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
}  # fmt: skip
