"""Adding a plugin's method to the leaderboard."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmark.errors import InputError
from benchmark.submission.archive import Submission
from benchmark.submission.reading import read_sound
from benchmark.suite.model import load_suite


def submit(
    results: str | Path,
    output: str | Path,
    *,
    suite: str | None = None,
    method: str | None = None,
    plugin: str | Path | Iterable[str | Path] | None = None,
    tuning: str = "",
    data_dir: str | Path | None = None,
    force: bool = False,
) -> Submission:
    """Checks that a plugin's records cover a shipped suite, and packs them with its source.

    The options are the flags of `bench submit`. The result has `manifest`, `records` and `sources`.
    """
    given = load_suite(plugin=plugin, data_dir=data_dir)
    results, output = Path(results).expanduser(), Path(output).expanduser()
    from benchmark.submission import packing

    return packing.submit(
        results, output, suite, method, given.plugin, tuning, given.data_dir, force
    )


def verify(
    submission: str | Path,
    *,
    run_code: bool = False,
    data_dir: str | Path | None = None,
    progress: bool = False,
) -> Any:
    """Retrains a random run of a submission, and marks its row as verified if the scores agree.

    This runs the submitter's code with your rights, so it needs `run_code=True`. The result has
    `passed` and `render()`.
    """
    path = Path(submission).expanduser()
    if run_code is not True:
        read_sound(path)
        raise InputError(
            f"verifying runs the code in {path} with your rights, in no sandbox. Read it first "
            f"(python -m zipfile -e {shlex.quote(str(path))} FOLDER), and then add --run-code."
        )
    from benchmark.submission import verifying

    return verifying.verify(path, load_suite(data_dir=data_dir).data_dir, progress)
