"""What reading a user's table costs: python -m benchmark.speed.reading ROWS"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from benchmark.data.own.load import load_own
from benchmark.data.own.options import ReadOptions
from benchmark.speed.steps import peak_bytes

NUMBERS = 18


def write_table(path: Path, rows: int) -> None:
    """Two categorical columns beside the numeric ones, and a label on every tenth row."""
    random = np.random.RandomState(0)
    with path.open("w", encoding="utf-8") as file:
        print(*(f"x{n}" for n in range(NUMBERS + 2)), "label", sep=",", file=file)
        for row in range(rows):
            numbers = (f"{value:.5f}" for value in random.randn(NUMBERS))
            words = "abcde"[row % 5], "pqrstuv"[row % 7], "" if row % 10 else "xyz"[row % 3]
            print(*numbers, *words, sep=",", file=file)


def main(rows: str = "60000") -> None:
    def peak() -> float:
        return peak_bytes(torch.device("cpu")) / 1e6

    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder, "table.csv"), int(rows))
        start, before = time.process_time(), peak()
        load_own(path, "table", ReadOptions(), None, progress=False)
        seconds, size = time.process_time() - start, path.stat().st_size / 1e6
        print(f"{rows} rows, {size:.0f} MB: {seconds:.1f} core s, {peak() - before:.0f} MB at most")


if __name__ == "__main__":
    main(*sys.argv[1:])
