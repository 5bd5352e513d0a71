"""Cases for indexing, assignment and the functions that only move values.

A case is as in compute_lines.py."""

from compute_lines import lines

PAD_MODES = "constant edge reflect symmetric wrap mean minimum maximum".split()

CASES = {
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
}  # fmt: skip
