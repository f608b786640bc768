"""Image files of any mode and size, as uint8 arrays of one shape."""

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
from rich.console import Console
from rich.progress import track

from benchmark.data.intake import MAX_BYTES, require_within
from benchmark.errors import InputError
from benchmark.files import write_atomically

IMAGE_ENDINGS = (
    ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff",
    ".webp",
)  # fmt: skip
FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
KEPT_SIDE = 64
DEFAULT_SIDE = 32
SIZE_SAMPLE = 1000
QUIET_BELOW = 200
SMALLER = "Give fewer images, or a smaller --image-size"


def working_size(sizes: Sequence[Sequence[int]], side: int | None) -> tuple[int, int]:
    """(height, width): `side`, or else the commonest size if that is small."""
    height, width = Counter(map(tuple, sizes)).most_common(1)[0][0]
    if side is None and max(height, width) <= KEPT_SIDE:
        return height, width
    return side or DEFAULT_SIDE, side or DEFAULT_SIDE


def pixels(image: Image.Image, shape: Sequence[int]) -> np.ndarray:
    """Stretched to `shape`, which has channels first. What is transparent becomes white."""
    if image.mode.startswith("I"):  # 16 bits, which Pillow's own conversion would clip
        image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    elif image.mode == "F":
        raise ValueError("its pixels are floats, of no known range")
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    image = image.convert("L" if shape[0] == 1 else "RGB").resize((shape[2], shape[1]))
    return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            yield image
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read the image {path}: {error}. Replace or remove it.") from None


def _upright_size(path: Path) -> tuple[int, int]:
    with _opened(path) as image:
        on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return image.size if on_its_side else (image.height, image.width)


def decode(source: Path, files: Sequence[Path], shape: Sequence[int], progress: bool) -> np.ndarray:
    require_within(source, len(files) * int(np.prod(shape)), MAX_BYTES, "bytes of pixels", SMALLER)
    x = np.empty((len(files), *shape), np.uint8)
    console = Console(stderr=True, quiet=not progress or len(files) < QUIET_BELOW)
    for index, path in enumerate(track(files, f"Reading {len(files):,} images", console=console)):
        with _opened(path) as image:
            image.draft(None, (4 * max(shape),) * 2)  # a large JPEG is far quicker to read small
            x[index] = pixels(ImageOps.exif_transpose(image), shape)
    return x


def decode_once(
    folder: Path, files: Sequence[Path], side: int | None, progress: bool
) -> np.ndarray:
    """Grey if no image has any colour. The user's cache keeps one decoded copy of each folder."""
    stamps = [(path, (stat := path.stat()).st_size, stat.st_mtime_ns) for path in files]
    key = hashlib.sha256(ascii((stamps, side)).encode() + Path(__file__).read_bytes()).hexdigest()
    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    kept = user_cache_path("semibench") / "decoded" / f"{name}.npz"
    with contextlib.suppress(Exception), np.load(kept) as stored:  # any damage: decode again
        if stored["key"] == key:
            return stored["x"]
    sample = files[:: len(files) // SIZE_SAMPLE + 1]
    size = working_size([_upright_size(path) for path in sample], side)
    x = decode(folder, files, (3, *size), progress)
    if (x == x[:, :1]).all():
        x = x[:, :1].copy()
    np.savez(content := io.BytesIO(), key=key, x=x)
    with contextlib.suppress(OSError):
        write_atomically(kept, content.getvalue())
    return x
