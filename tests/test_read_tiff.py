"""Reading TIFF, against tifffile."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, TiffImagePlugin
from support import read

GREY = {"photometric": "minisblack"}
PLAIN = GREY | {"metadata": None}
RGB = {"photometric": "rgb"}
PLANAR = RGB | {"planarconfig": "separate"}


def noise(shape, dtype="u2", high=1000):
    rng = np.random.default_rng(len(shape))
    values = rng.integers(0, high, shape)
    if np.dtype(dtype).kind in "fc":
        values = (values - 500) / 8 * (1 + 2j if np.dtype(dtype).kind == "c" else 1)
    return values.astype(dtype)


def write(values, **options):
    path = f"f{len(list(Path().glob('f*.tif')))}.tif"
    tifffile.imwrite(path, values, **options)
    return path


def write_pages(pages, **options):
    """Each page with its directory before it, as cameras write them. Options may be functions."""
    path = f"f{len(list(Path().glob('f*.tif')))}.tif"
    with tifffile.TiffWriter(path, byteorder=options.pop("byteorder", "<")) as file:
        for i, page in enumerate(pages):
            own = {key: value(i) if callable(value) else value for key, value in options.items()}
            file.write(page, **PLAIN | own)
    return path


def assert_as_imread(mill, paths, ranks=1, select=None):
    """`select` is a pair of the job's text and NumPy's index."""
    keys = {"select": select[0]} if select else {}
    inputs = {Path(path).stem: {"files": path} | keys for path in paths}
    job = {
        "inputs": inputs,
        "compute": "\n".join(f"{name}_ = {name}" for name in inputs),
        "output": {"path": "out.h5", "arrays": [f"{name}_" for name in inputs], "overwrite": True},
    }
    messages = mill.run(job, ranks=ranks).stderr
    for path in paths:
        expected = tifffile.imread(path)[select[1] if select else ...]
        np.testing.assert_array_equal(
            read("out.h5", f"{Path(path).stem}_"), expected, path, strict=True
        )
    return messages


def refusal(mill, path, status=2):
    message = mill.run(
        {"input": {"files": path}, "output": {"path": "out.h5"}}, status=status
    ).stderr
    assert path in message and not Path("out.h5").exists()
    return message


def set_tag(path, tag, value, page=0):
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[page].tags[tag].overwrite(value)
    return path


@pytest.mark.parametrize("order", "<>")
def test_types_compressors_and_predictors(mill, order):
    options = GREY | {"byteorder": order, "rowsperstrip": 7, "bigtiff": order == ">"}
    paths = []
    for dtype in "u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8 c8 c16".split():
        values = noise((2, 20, 13), dtype)
        paths += [
            write(values, **options),
            write(
                values,
                compression="zlib",
                predictor=dtype not in ("u8", "i8", "c8", "c16"),
                **options,
            ),
        ]
    for codec in "lzw", "zstd", "lzma", "packbits", "deflate":
        paths.append(write(noise((2, 20, 13)), compression=codec, **options))
    paths.append(write(noise((20, 13), "f4"), compression="lzw", predictor=True, **options))
    paths.append(write(noise((2, 20, 13), high=2) > 0, **options))
    paths.append(write(noise((20, 13), high=2) > 0, compression="lzw", tile=(16, 16), **options))
    for bits in 4, 12:
        values = noise((20, 16), "u1" if bits < 8 else "u2", 2**bits)
        packed = np.unpackbits(values.astype(">u2").view("u1").reshape(-1, 2), axis=1)[:, -bits:]
        stored = np.packbits(packed).reshape(20, -1)
        path = write(stored, byteorder=order, **PLAIN)
        paths.append(set_tag(set_tag(path, "BitsPerSample", bits), "ImageWidth", 16))
    assert "warning" not in assert_as_imread(mill, paths)


def write_layouts():
    stack, colours = noise((3, 37, 50)), noise((2, 37, 50, 3), "u1")
    planes = np.moveaxis(colours, -1, 1)
    smooth = np.indices((2, 37, 50, 3)).sum(axis=0).astype("u1")
    return [
        write(stack, tile=(16, 32), **GREY),
        write(stack, tile=(64, 64), compression="zlib", **GREY),
        write(noise((3, 400, 700)), rowsperstrip=3, compression="zlib", **GREY),
        write(stack, compression="zlib", predictor=True, **PLAIN),
        write_pages(stack, rowsperstrip=5),
        write_pages(stack, description=lambda i: "x" * 99 * i**2, byteorder=">"),
        write_pages(noise((3, 50, 3000), "f8"), description=lambda i: "x" * 99 * i**2),
        write_pages(np.tile(planes, (2, 1, 1, 1)), description=lambda i: "x" * 99 * i**2, **PLANAR),
        write(colours, **RGB),
        write(colours, compression="lzw", predictor=True, tile=(16, 16), **RGB),
        write(planes, rowsperstrip=8, **PLANAR),
        write(planes, compression="zstd", rowsperstrip=8, **PLANAR),
        write(planes, compression="zlib", tile=(32, 16), **PLANAR),
        write(smooth, compression="jpeg", rowsperstrip=16, **RGB),
    ]


def test_strips_tiles_and_colours(mill):
    paths = write_layouts()
    assert "warning" not in assert_as_imread(mill, paths)
    assert_as_imread(mill, paths, 3, ("::-1, 1::3, ..., 1:3", np.s_[::-1, 1::3, ..., 1:3]))


def ome(pixels, inside, after="", root=""):
    sizes = f'SizeX="7" SizeY="5" Type="uint16" {pixels}'
    return f"<OME {root}><Image><Pixels {sizes}>{inside}</Pixels></Image>{after}</OME>"


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_shapes_from_descriptions(mill, compression):
    common = {"compression": compression}
    shapes = [
        (2, 3, 4, 5, 7),
        (1, 5, 7),
        (2, 1, 5, 7, 1),
        (1, 9),
        (3, 1, 7),
        (3, 5, 1),
        (2, 1, 1),
    ]
    paths = [write(noise(shape), **GREY, **common) for shape in shapes]
    paths.append(write(noise((9,)), **common))
    six, tzc = noise((6, 5, 7)), noise((2, 3, 4, 5, 7))
    shuffled = "".join(
        f'<TiffData IFD="{5 - i}" FirstZ="{i % 3}" FirstT="{i // 3}"><UUID>u:1</UUID></TiffData>'
        for i in range(6)
    )
    zt = 'DimensionOrder="XYZTC" SizeZ="3" SizeT="2" SizeC="1"'
    descriptions = [
        "shape=(2, 3, 5, 7)",
        '{"shape": [3, 2, 5, 7], "gain": NaN}',
        "ImageJ=1.5\nimages=6\nslices=2\nframes=3\norder=tzc\n",
        "ImageJ=1.5\nimages=6\n",
        ome(zt, "<TiffData/>"),
        ome(zt, shuffled, root='UUID="u:1" Creator="5 \xb5m"').encode("latin-1"),
        "<OME><BinaryOnly/></OME>",
    ]
    paths += [write(six, description=text, **PLAIN, **common) for text in descriptions]
    paths += [
        write(tzc, description="a note comes before the shape", **GREY, **common),
        write(tzc, imagej=True, **common),
        write(tzc[:1, :, :1], imagej=True, **common),
        write(noise((2, 3, 1, 5, 7, 3), "u1"), imagej=True, **common),
        write(tzc, ome=True, metadata={"axes": "CTZYX"}, **GREY, **common),
        write(noise((2, 5, 7, 3)), ome=True, **RGB, **common),
        write(noise((2, 3, 5, 7)), ome=True, **PLANAR, **common),
        write(noise((2, 3, 2, 5, 7)), ome=True, metadata={"axes": "TAZYX"}, **GREY, **common),
    ]
    if not compression:
        paths += [
            write(tzc, truncate=True, **GREY),
            write(tzc, imagej=True, truncate=True, byteorder=">"),
        ]
    assert "warning" not in assert_as_imread(mill, paths)


def test_what_is_left_out_draws_a_warning(mill):
    stack = noise((3, 5, 7))
    thumbnail = write_pages([stack[0], stack[0, :2], stack[1]], subfiletype=lambda i: i % 2)
    mixed = write_pages([stack[0], stack[0, :2], stack[1]])
    series = write_pages(stack, metadata={})
    with tifffile.TiffWriter("images.tif", ome=True) as file:
        file.write(stack, **GREY)
        file.write(stack[0, :2], **GREY)
    messages = assert_as_imread(mill, [thumbnail, mixed, series, "images.tif"])
    assert thumbnail not in messages
    for path in mixed, series, "images.tif":
        assert f"{path}: only its first series" in messages

    runs = '<TiffData><UUID FileName="other.tif">u:2</UUID></TiffData>'
    text = ome('DimensionOrder="XYZTC" SizeZ="3" SizeT="2" SizeC="1"', runs, root='UUID="u:1"')
    for description, cause in (text, "several files"), ('{"shape": [3, 10, 14]}', "does not fit"):
        path = write(stack, description=description, **PLAIN)
        assert cause in mill.run({"input": {"files": path}, "output": {"path": "{stem}.h5"}}).stderr
        np.testing.assert_array_equal(read(Path(path).with_suffix(".h5"), "data"), stack)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_pages_that_were_added_later(mill, compression):
    """With a shape of their own they are another image. Without, the first shape is void."""
    told = {}
    for shape in (5, 7), (2, 5, 7), (2, 3, 5, 7):
        block = noise(shape)
        for later, warning in [
            (None, None),
            (GREY, "only its first series"),
            (PLAIN, "its description does not fit"),
        ]:
            path = write(block, compression=compression, **GREY)
            if later:
                tifffile.imwrite(path, block + 1, append=True, compression=compression, **later)
            told[path] = warning
    messages = assert_as_imread(mill, list(told))
    for path, warning in told.items():
        assert f"{path}: {warning}" in messages if warning else path not in messages


def test_the_last_imagej_line_counts_and_may_have_blanks(mill):
    text = "ImageJ=1.54\nimages=6\nslices=6\nslices = 3\nframes = 2\norder = tzc\n"
    path = write(noise((6, 5, 7)), description=text, **PLAIN)
    assert tifffile.imread(path).shape == (3, 2, 5, 7)
    assert_as_imread(mill, [path])


def test_pages_of_another_writer_with_tables_of_their_own(mill):
    smooth = np.indices((3, 40, 50, 3)).sum(axis=0).astype("u1")
    images = [Image.fromarray(page) for page in smooth]
    paths = []
    for codec in "raw", "tiff_lzw", "jpeg", "group4":
        paths.append(f"{codec}.tif")
        with TiffImagePlugin.AppendingTiffWriter(paths[-1], True) as file:
            for i, image in enumerate(images):
                quality = {"quality": 30 + 30 * i} if codec == "jpeg" else {}
                page = image.convert("1") if codec == "group4" else image
                page.save(file, "tiff", compression=codec, **quality)
                file.newFrame()
    assert_as_imread(mill, paths)


def test_tiles_that_gdal_left_out(mill):
    tiles = iter([noise((16, 16), "i2"), None, None, noise((16, 16), "i2")])
    nodata = [(42113, "s", 0, "-9", True)]
    options = {"tile": (16, 16), "compression": "zlib", "extratags": nodata}
    path = write(tiles, shape=(30, 30), dtype="i2", **options)
    assert (tifffile.imread(path) == -9).any()
    assert_as_imread(mill, [path])


def test_projections_with_steps_info_and_verify(mill):
    stack = noise((5, 40, 30))
    for i, page in enumerate(stack):
        write(page, compression=[None, "lzw"][i % 2], byteorder="<>"[i // 3])
    source = {"files": "f*.tif", "combine": "stack", "transpose": True}
    mill.run(
        {"input": source, "steps": [{"scale": {"factor": 2}}], "output": {"path": "a.zarr"}},
        ranks=2,
    )
    np.testing.assert_array_equal(read("a.zarr", "data"), 2 * stack.transpose(0, 2, 1))
    mill("verify", "job.yaml")
    mill.run({"input": {"files": "f*.tif"}, "output": {"path": "{stem}.h5"}})
    np.testing.assert_array_equal(read("f3.h5", "data"), stack[3])
    listing = json.loads(mill("info", "f1.tif", "--json").stdout)
    array = listing["arrays"][0]
    assert (listing["format"], array["shape"], array["compression"]) == ("tiff", [40, 30], "lzw")


def test_reads_of_long_stacks_do_not_walk_them(mill):
    """More files than stay open, so each is opened for every tile."""
    stacks = noise((5, 1500, 2, 8), "u1")
    for stack in stacks:
        write(stack, compression="zlib", **PLAIN)
    source = {"files": "f*.tif", "combine": "stack", "axis": 1}
    mill.run({"input": source, "output": {"path": "a.h5", "chunks": [10, 5, 2, 8]}}, ranks=2)
    np.testing.assert_array_equal(read("a.h5", "data"), stacks.swapaxes(0, 1))


def test_a_strip_must_fit_in_memory(mill):
    values = np.zeros((6000, 6000), "u2")
    job = {"output": {"path": "out.zarr"}, "resources": {"memory": "32MiB"}}
    for rows, compression, status in (6000, "zlib", 2), (100, "zlib", 0), (6000, None, 0):
        job["input"] = {"files": write(values, rowsperstrip=rows, compression=compression)}
        result = mill("plan", mill.save(job), status=status)
        assert not status or "memory" in result.stderr


def cut(path, end):
    Path(path).write_bytes(Path(path).read_bytes()[:end])
    return path


def loop(path):
    with tifffile.TiffFile(path) as file:
        second, place = file.pages[1].offset, file.pages.next_page_offset
    with open(path, "r+b") as file:
        file.seek(place)
        file.write(struct.pack("<I", second))
    return path


STACK = noise((4, 20, 30))
ZT = 'DimensionOrder="XYZTC" SizeZ="2" SizeT="2" SizeC="1"'
SMALL = STACK[:, :5, :7]
REFUSED = {
    "values": (lambda: cut(write(STACK, **GREY), 3000), "cut short"),
    "imagej": (lambda: cut(write(STACK, imagej=True, truncate=True), -1), "cut short"),
    "strip": (
        lambda: cut(write(STACK, compression="zlib", **PLAIN), -1),
        "page 3: it is cut short",
    ),
    "xml": (lambda: cut(write(STACK, ome=True, **GREY), -50), "cut short"),
    "header": (lambda: cut(write(STACK, **GREY), 6), "cut short"),
    "loop": (lambda: loop(write_pages(STACK)), "loop"),
    "height": (
        lambda: set_tag(write(STACK, rowsperstrip=5, **PLAIN), 257, 21),
        "4 of its 5 strips",
    ),
    "codec": (lambda: set_tag(write(STACK[0]), "Compression", 34712), "lacks its compression"),
    "predictor": (
        lambda: set_tag(write(STACK[0], compression="zlib", predictor=True), "Compression", 32773),
        "packbits, predictor 2",
    ),
    "pages": (
        lambda: write(STACK, description="ImageJ=1\nslices=5", compression="zlib", **PLAIN),
        "has 4 pages, and its description speaks of 5",
    ),
    "planes": (
        lambda: write(SMALL, description=ome(ZT, '<TiffData IFD="0"/>'), **PLAIN),
        "1 pages",
    ),
    "markup": (lambda: write(SMALL, description=ome(ZT, "<TiffData>"), **PLAIN), "OME-XML"),
    "volume": (lambda: write(STACK, volumetric=True, tile=(2, 16, 16), **PLAIN), "volumes"),
    "stk": (lambda: write(STACK[0], extratags=[(33628, "I", 2, (0, 0), True)]), "STK"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_cut_malformed_and_foreign_files_are_named(mill, name):
    make, cause = REFUSED[name]
    assert cause in refusal(mill, make())


@pytest.mark.parametrize("compression", ["zlib", "lzw", "zstd", "packbits", "jpeg"])
def test_a_short_strip_is_an_error(mill, compression):
    path = write(STACK.astype("u1"), compression=compression, **PLAIN)
    with tifffile.TiffFile(path) as file:
        size = file.pages[2].databytecounts[0]
    assert "page 2" in refusal(mill, set_tag(path, "StripByteCounts", size - 60, page=2), status=1)
