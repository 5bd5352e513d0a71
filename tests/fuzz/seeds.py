"""Usage: seeds.py FOLDER. Writes first inputs for each fuzzer to FOLDER/TARGET/.

The layout of each is described at the top of its fuzz_TARGET.c.
"""

import bz2
import gzip
import io
import lzma
import re
import struct
import sys
import zlib
from pathlib import Path

import netCDF4
import numcodecs
import numpy as np
import tifffile
import zarr

ROOT = Path(__file__).resolve().parents[2]


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def crc32c(data):
    return bytes(numcodecs.CRC32C().encode(data))


COMPUTE_JOB = rb"""inputs:
  u: &daily {files: "*.nc", dataset: u10, combine: concat, axis: time}
  v: {<<: *daily, dataset: v10}
compute: |
  from scipy import signal as s, ndimage; import numpy as np
  a, b = np.hypot(u, v)[..., ::-1, [0x1, 2_0]], -u ** 2.e-3 // {"k": (None,)}  # $$
  a[a < 0] |= u.sel(t=r"\d${HOME}" '\u00b0\n',
                    drop=True) \
      @ v.T
output:
  path: "{array}.zarr"
  attrs: {units: K, gone: null, range: [0, 1.5], id: "7"}
  arrays: {a: {dataset: /, dtype: f4, chunks: [2], attrs: {units: ~}}, b: }
"""


def job():
    yield COMPUTE_JOB
    yield b'{input: {files: a}, compute: "y = \\"\\x41\\"\\nz = \\\n  y", output: {path: b}}'
    yield from (path.read_bytes() for path in sorted(ROOT.glob("configs/*.yaml")))
    for page in sorted(ROOT.glob("docs/*.md")):
        yield from re.findall(rb"```yaml\n(.*?)```", page.read_bytes(), re.DOTALL)


def compute():
    sys.path.append(str(ROOT / "tests"))
    import elementwise_lines
    import reduction_lines
    import shape_lines
    from compute_lines import program

    for cases in (elementwise_lines.CASES | shape_lines.CASES | reduction_lines.CASES).values():
        yield from (b"\0" + program(case.split(" => ")[0]).encode() for case in cases)


def selection():
    yield from (b"::4, 17, 0:48", b"..., -1", b'"[0, 3, 4], :"', b"9:2:-3", b'{x: "::4", 0: 1}')


def npy_header():
    for dtype, shape, order in [(">i2", (2, 3), "F"), ("<f8", (), "C"), ("S3", (4,), "C")]:
        file = io.BytesIO()
        np.save(file, np.zeros(shape, dtype, order))
        yield file.getvalue()[10:].split(b"\n")[0]


def zarr_metadata():
    for options in [
        {"dtype": "f4", "fill_value": np.nan, "dimension_names": ["t", "x"]},
        {"dtype": "c16", "shards": (4, 6), "attributes": {"units": "m", "range": [0, 1.5]}},
        {"dtype": "i2", "filters": zarr.codecs.TransposeCodec(order=(1, 0))},
        {"dtype": "u1", "compressors": [zarr.codecs.BloscCodec(), zarr.codecs.Crc32cCodec()]},
        {"dtype": str},
        {"dtype": ">i4", "zarr_format": 2, "order": "F", "filters": numcodecs.Delta(">i4")},
        {"dtype": "f8", "zarr_format": 2, "compressors": numcodecs.Zlib()},
    ]:
        store = {}
        zarr.create_array(store, shape=(8, 6), chunks=(2, 3), **options)
        yield store[".zarray" if "zarr_format" in options else "zarr.json"].to_bytes()


def shard_index():
    index = words(0, 4, 4, 4, 2**64 - 1, 2**64 - 1, 8, 2)
    yield bytes([0, 1, 1]) + b"0123456789" + index
    yield bytes([4, 1, 1]) + b"0123456789" + crc32c(index)
    yield bytes([5, 1, 1]) + crc32c(index) + b"0123456789"


def chunk():
    plain = (np.arange(256, dtype="<i4") // 3).tobytes()
    block = bytes(numcodecs.LZ4().encode(plain))[4:]
    frame = bytes(numcodecs.Zstd().encode(plain))

    def framed(part):
        return struct.pack(">QII", len(plain), len(plain), len(part)) + part

    stored = {
        "ZLIB": zlib.compress(plain),
        "GZIP": gzip.compress(plain, mtime=0),
        "ZSTD": frame,
        "BLOSC": bytes(numcodecs.Blosc().encode(plain)),
        "LZ4": bytes(numcodecs.LZ4().encode(plain)),
        "LZ4_BLOCKS": framed(block),
        "LZF": b"".join(b"\x1f" + plain[at : at + 32] for at in range(0, len(plain), 32)),
        "BZ2": bz2.compress(plain),
        "LZMA": lzma.compress(plain, preset=0),
        "BITSHUFFLE_LZ4": framed(block),
        "BITSHUFFLE_ZSTD": framed(frame),
        "CRC32C": crc32c(plain),
        "CRC32": plain + struct.pack("<I", zlib.crc32(plain)),
        "ADLER32": plain + struct.pack("<I", zlib.adler32(plain)),
        "FLETCHER32": bytes(numcodecs.Fletcher32().encode(plain)),
    }
    header = (ROOT / "src/codec/decoder.h").read_text()
    for kind, name in enumerate(re.findall(r"^ +SM_STAGE_(\w+),", header, re.MULTILINE)):
        stage = [kind, 3 if "SHUFFLE" in name else 0, 6, 6]
        yield bytes([1, 255, 3, *stage, *[0] * 8]) + stored.get(name, plain)


def classic_header():
    for kind in "CLASSIC", "64BIT_OFFSET", "64BIT_DATA":
        file = netCDF4.Dataset("seed", "w", format=f"NETCDF3_{kind}", memory=1)
        file.title = "seed"
        file.createDimension("t", None)
        file.createDimension("x", 3)
        file.createVariable("x", "f4", ("x",)).valid_range = [0.0, 1.0]
        file.createVariable("t", "f8", ("t",))[:2] = 1
        file.createVariable("a", "i2", ("t", "x"), fill_value=-1)[:2] = 2
        yield bytes(file.close())


def tiff():
    stack = np.arange(2 * 3 * 5 * 7, dtype="u2").reshape(2, 3, 5, 7)
    for options in [
        {},
        {"imagej": True, "truncate": True, "byteorder": ">"},
        {"ome": True, "photometric": "minisblack", "metadata": {"axes": "AZYX"}},
        {"bigtiff": True, "compression": "lzw", "predictor": True, "rowsperstrip": 2},
        {"metadata": None, "compression": "zlib", "tile": (16, 16)},
        {"metadata": None, "photometric": "minisblack", "compression": "packbits"},
    ]:
        file = io.BytesIO()
        colours = {} if "imagej" in options else {"photometric": "rgb"}
        tifffile.imwrite(file, stack, **colours | options)
        yield file.getvalue()


def journal():
    yield b"\0slabmill" + struct.pack("<IIQ", 1, zlib.crc32(b"content"), 7) + b"content"
    yield b"\1" + words(0, 2**30, 0, 0) + b"slabmill-scratch-0123456789abcdef"
    yield b"\2" + words(2, 0, 10, 20, 30, 1, 5, 6, 7) + words(2, 10, 15, 90, 100, 2, 5, 6, 7)
    yield b"\3" + words(3, 0, 1, 0, 1, 0, 1) + b"x"
    yield b"\3" + words(3, 0, 2, 0, 1, 0, 1) + b"x" + words(9, 0, 1, 4) + b"kept"
    yield b"\4" + words(0, 3) + b"old" + words(4096, 4101) + b"bytes"


def store_text():
    yield b'HTTP/1.1 206 OK\r\nContent-Range: bytes 0-9/20\r\nContent-Length: 10\r\nETag: "a"\r\n'
    yield b"<Error><Code>SlowDown</Code></Error>"
    yield (
        b"<ListBucketResult><IsTruncated>true</IsTruncated><EncodingType>url</EncodingType>"
        b"<NextContinuationToken>t</NextContinuationToken><Contents><Key>a+b%2B</Key><Size>1</Size>"
        b"<LastModified>2024-05-06T07:08:09.123Z</LastModified></Contents>"
        b"<CommonPrefixes><Prefix>c/</Prefix></CommonPrefixes></ListBucketResult>"
    )
    yield b"[default]\ns3 =\n  region = a\nregion = b\n"
    yield b"bucket/a b+%41?x=1"


if __name__ == "__main__":
    texts = job, compute, selection, npy_header, zarr_metadata, store_text
    for target in *texts, shard_index, chunk, journal, classic_header, tiff:
        folder = Path(sys.argv[1], target.__name__)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(target()):
            (folder / f"seed-{number}").write_bytes(seed)
