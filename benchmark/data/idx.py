"""The IDX format of MNIST and Fashion-MNIST, read in place whether gzipped or not."""

import gzip
import math
import struct
from pathlib import Path

import numpy as np


def read_idx(path: Path, dimensions: int) -> np.ndarray:
    raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    header = 4 + 4 * dimensions
    if len(raw) < header or raw[:4] != bytes([0, 0, 8, dimensions]):
        raise ValueError(f"it is not a {dimensions}-dimensional IDX file of bytes")
    shape = struct.unpack(f">{dimensions}I", raw[4:header])
    if len(raw) - header != math.prod(shape):
        raise ValueError(
            f"it holds {len(raw) - header} values, but its header says {math.prod(shape)}"
        )
    return np.frombuffer(raw, np.uint8, offset=header).reshape(shape)
