"""Cases for reductions, covariances and matrices.

A case is as in compute_lines.py."""

from compute_lines import each, lines

STATISTICS = "sum mean std var min max".split()

CASES = {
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
            a - a[:1].mean(axis=0, keepdims=True) => a - a[:1].mean(axis=0)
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
}  # fmt: skip
