"""Image files of any mode, depth and size, as uint8 arrays of one shape."""

import contextlib
import hashlib
import io
import os
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps
from platformdirs import user_cache_path
from pydantic import BaseModel
from rich.console import Console
from rich.progress import track

from benchmark.data.given import File
from benchmark.data.intake import MAX_BYTES, Range, require_within
from benchmark.data.own import bands, ranges
from benchmark.errors import InputError
from benchmark.util.files import write_atomically

IMAGE_ENDINGS = (
    ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff",
    ".webp",
)  # fmt: skip
FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
KEPT_SIDE = 64
DEFAULT_SIDE = 32
ENCODED_SIDE = 1024  # a JPEG of twice this or more is decoded smaller, which is far quicker
SURVEYED = 1000
SURVEYED_PIXELS = 4096  # of each image
QUIET_BELOW = 200
SMALLER = "Give fewer images, or a smaller --image-size"


class Survey(BaseModel):
    """What a sample of the files is like."""

    size: tuple[int, int]
    """The commonest (height, width)."""
    channels: int
    ranges: list[Range]
    """The ranges of the files with more than 8 bits, unless they use all 16."""
    transparent: bool


def working_size(
    size: Sequence[int], side: int | None, fine_tunes: bool = False
) -> tuple[int, int]:
    """The (height, width) to train at: `side`, or else the images' own size if that is small."""
    if side is None and max(size) <= KEPT_SIDE:
        return size[0], size[1]
    side = side or (KEPT_SIDE if fine_tunes else DEFAULT_SIDE)
    return side, side


def pixels(image: Image.Image | np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """An image's pixels, stretched to `shape`. That and an array have channels first.

    Where `shape` is grey or colour, what is transparent becomes white.
    """
    size = shape[2], shape[1]
    if isinstance(image, np.ndarray):
        if image.shape == tuple(shape):
            return image
        if len(image) == shape[0]:
            return np.stack([np.asarray(Image.fromarray(band).resize(size)) for band in image])
        if len(image) in (1, 3, 4):
            image = Image.fromarray(image[0] if len(image) == 1 else image.transpose(1, 2, 0))
    if isinstance(image, np.ndarray) or shape[0] not in (1, 3):
        count = len(image) if isinstance(image, np.ndarray) else len(image.getbands())
        raise ValueError(f"it has {count} bands, and the other images have {shape[0]}")

    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    image = image.convert("L" if shape[0] == 1 else "RGB").resize(size)
    return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Image.Image | np.ndarray]:
    """An array, with its bands first, for what is more than an 8-bit picture."""
    try:
        with warnings.catch_warnings(action="ignore"):
            if (planes := bands.read_beyond_pillow(path)) is not None:
                yield planes
                return
            with Image.open(path, formats=FORMATS) as image:
                deep = image.mode.startswith(("I", "F"))
                yield np.asarray(ImageOps.exif_transpose(image))[None] if deep else image
    except InputError:
        raise
    except (
        OSError, ValueError, SyntaxError, EOFError, RuntimeError, ImportError, KeyError,
        Image.DecompressionBombError,
    ) as error:  # fmt: skip
        if "imagecodecs" in str(error).replace(str(path), ""):  # tifffile names it too
            raise InputError(
                f"the image {path} needs imagecodecs. Install it with pip install imagecodecs."
            ) from None
        raise InputError(f"cannot read the image {path}: {error}. Replace or remove it.") from None


def survey(files: Sequence[Path], training: Sequence[Path]) -> Survey:
    """The range of values is that of the `training` files alone."""
    sizes: Counter[tuple[int, ...]] = Counter()
    channels: Counter[int] = Counter()
    transparent = False
    for path in files[:: len(files) // SURVEYED + 1]:
        with _opened(path) as image:
            if isinstance(image, np.ndarray):
                sizes[image.shape[1:]] += 1
                channels[3 if len(image) == 1 else len(image)] += 1
            else:
                if image.format == "TIFF":
                    image.load()  # which turns it upright, and removes the tag
                on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
                sizes[image.size if on_its_side else (image.height, image.width)] += 1
                channels[3] += 1
                transparent |= image.has_transparency_data

    # Among plain pictures, a fourth band can only be transparency.
    count = 3 if channels.keys() == {3, 4} else channels.most_common(1)[0][0]
    height, width = sizes.most_common(1)[0][0]
    deep = deep_ranges(training)
    return Survey(size=(height, width), channels=count, ranges=deep, transparent=transparent)


def deep_ranges(files: Sequence[Path]) -> list[Range]:
    samples = []
    for path in files[:: len(files) // SURVEYED + 1]:
        with _opened(path) as image:
            if isinstance(image, np.ndarray) and image.dtype != np.uint8:
                _require_finite(image)
                values = image.reshape(len(image), -1).T
                samples.append(values[:: len(values) // SURVEYED_PIXELS | 1].astype(np.float64))
    if not samples:
        return []

    shared = ranges.own_range(np.concatenate([sample.ravel() for sample in samples]))
    alike = len({sample.shape[1] for sample in samples}) == 1
    each = ranges.band_ranges(np.concatenate(samples), shared) if alike else []
    low, high = shared
    all_16_bits = low >= 0 and high <= ranges.SIXTEEN_BITS[1] <= 2 * (high - low)
    return each or ([] if all_16_bits else [shared])


def _require_finite(image: np.ndarray) -> None:
    if image.dtype.kind == "f" and not np.isfinite(image).all():
        raise ValueError("some of its pixels are not finite")


def decode(
    source: object, files: Sequence[Path], shape: Sequence[int], deep: list[Range], progress: bool
) -> np.ndarray:
    """The files' pixels. `deep` has the ranges of those with more than 8 bits."""
    require_within(source, len(files) * int(np.prod(shape)), MAX_BYTES, "bytes of pixels", SMALLER)
    x = np.empty((len(files), *shape), np.uint8)
    console = Console(stderr=True, quiet=not progress or len(files) < QUIET_BELOW)
    for index, path in enumerate(track(files, f"Reading {len(files):,} images", console=console)):
        with _opened(path) as image:
            if isinstance(image, Image.Image):
                image.draft(None, (4 * max(shape),) * 2)  # a large JPEG is far quicker read small
                x[index] = pixels(ImageOps.exif_transpose(image), shape)
            else:
                x[index] = pixels(_as_bytes(image, deep), shape)
    return x


def picture(source: Path | np.ndarray, deep: list[Range]) -> Image.Image:
    """An image for an encoder, in colour and at its own size. An array has its channels first."""
    with (
        contextlib.nullcontext(source)
        if isinstance(source, np.ndarray)
        else _opened(source) as image
    ):
        if isinstance(image, Image.Image):
            image.draft(None, (ENCODED_SIDE,) * 2)
            upright = ImageOps.exif_transpose(image)
            planes = pixels(upright, (3, upright.height, upright.width))
        elif len(image) in (1, 3, 4):
            planes = pixels(_as_bytes(image, deep), (3, *image.shape[1:]))
        else:
            where = "the array" if source is image else source
            raise InputError(
                f"{where} has {len(image)} bands, and an encoder takes grey or colour images. "
                "Leave out --encoder."
            )
    return Image.fromarray(planes.transpose(1, 2, 0))


def _as_bytes(image: np.ndarray, deep: list[Range]) -> np.ndarray:
    if image.dtype == np.uint8:
        return image
    _require_finite(image)
    if image.dtype.kind == "f" and not deep:
        raise ValueError("its pixels are floats, and those of the training images are not")
    if len(deep) not in (0, 1, len(image)):
        raise ValueError(f"it has {len(image)} bands, and the other images have {len(deep)}")
    return ranges.to_bytes(image, deep or [ranges.SIXTEEN_BITS])


def decode_once(
    source: File,
    files: Sequence[Path],
    train: np.ndarray,
    side: int | None,
    progress: bool,
    fine_tunes: bool = False,
) -> tuple[np.ndarray, Survey]:
    """The pixels, grey if no image has colour. The user's cache keeps one copy of each source."""
    key = _cache_key(files, train, (side, fine_tunes))
    name = hashlib.sha256(os.fsencode(os.path.realpath(str(source)))).hexdigest()[:16]
    kept = user_cache_path("semibench") / "decoded" / f"{name}.npz"
    with contextlib.suppress(Exception), np.load(kept) as stored:  # any damage: decode again
        if stored["key"] == key:
            return stored["x"], Survey.model_validate_json(str(stored["survey"]))

    found = survey(files, [files[row] for row in train])
    shape = found.channels, *working_size(found.size, side, fine_tunes)
    x = decode(source, files, shape, found.ranges, progress)
    if found.channels == 3 and (x == x[:, :1]).all():
        x = x[:, :1].copy()
    np.savez(content := io.BytesIO(), key=key, x=x, survey=found.model_dump_json())
    with contextlib.suppress(OSError):
        write_atomically(kept, content.getvalue())
    return x, found


def _cache_key(files: Sequence[Path], train: np.ndarray, sizing: object) -> str:
    """Unpacked files may share their size and time, so a swap shows only in which file each is."""
    key = hashlib.sha256(train.tobytes() + ascii(sizing).encode())
    for path in files:
        stat = path.stat()
        stamp = str(path), stat.st_size, stat.st_mtime_ns, stat.st_ino, stat.st_ctime_ns
        key.update(ascii(stamp).encode())
    for module in (__file__, bands.__file__, ranges.__file__):
        key.update(Path(module).read_bytes())
    return key.hexdigest()
