"""The `bench` command: parses, calls the Python API and prints."""

import io
import logging
import signal
import sys

from benchmark.cli.commands import app
from benchmark.errors import InputError


def main(arguments: list[str] | None = None) -> None:
    logging.basicConfig(format="note: %(message)s")
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(arguments, prog_name="bench")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"error: {error}. Records already written are unharmed.", file=sys.stderr)
        sys.exit(1)
