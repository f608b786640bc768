"""Recordings, as one channel at the rate that a model takes."""

import io
from pathlib import Path

import numpy as np

from benchmark.errors import InputError

SOUND_ENDINGS = (
    ".aif", ".aifc", ".aiff", ".au", ".caf", ".flac", ".mp3", ".oga", ".ogg", ".opus", ".wav",
)  # fmt: skip
MAX_SECONDS = 30
CANCELLED = 0.25  # of the power that a mix of unrelated channels has


def read_sound(source: Path | bytes, rate: int) -> tuple[np.ndarray, float]:
    """A recording's first MAX_SECONDS, and its whole length in seconds."""
    import soundfile
    from scipy.signal import resample_poly

    try:
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as content:
            file = soundfile.SoundFile(content)
            samples = file.read(MAX_SECONDS * file.samplerate, "float32", always_2d=True)
        if not samples.size or not np.isfinite(samples).all():
            raise ValueError("it has no samples, or some that are not finite")
    except (OSError, RuntimeError, ValueError) as error:
        name = "in the archive" if isinstance(source, bytes) else source
        cause = str(getattr(error, "error_string", error)).rstrip(".")
        raise InputError(
            f"cannot read the recording {name}: {cause}. Replace or remove it."
        ) from None
    resampled = resample_poly(_one_channel(samples), rate, file.samplerate).astype(np.float32)
    return resampled, file.frames / file.samplerate


def _one_channel(samples: np.ndarray) -> np.ndarray:
    """The channels' mean or, if they cancel each other, the loudest of them."""
    mixed, powers = samples.mean(1), samples.var(0)
    if mixed.var() < CANCELLED * powers.mean() / len(powers):
        return samples[:, np.isclose(powers, powers.max(), 0.01, 0).argmax()]
    return mixed
