"""What most commands share: their form, their threads, and the file that they write."""

import logging
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

Run = Callable[[Namespace], None]


def add_jobs_option(parser: ArgumentParser) -> None:
    parser.add_argument("-j", "--jobs", type=int, default=-1, help="threads (default: all cores)")


def checked_output(name: str, inputs: list[str | None]) -> Path:
    """Refuse now what would fail, or destroy an input, after a long fit."""
    path = Path(name).expanduser()
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise ValueError(f"cannot save to {path}: expected a file in a folder that can be written")
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"cannot save to {path}: the file is read-only")
    if path.exists() and any(path.samefile(Path(x).expanduser()) for x in inputs if x):
        raise ValueError(f"saving to {path} would overwrite an input file")
    return path


def megabytes(path: str | Path) -> str:
    return f"{Path(path).expanduser().stat().st_size / 1e6:.1f} MB"


def report_saved(path: Path) -> None:
    logging.getLogger("stagerec").info("saved %s (%s)", path, megabytes(path))
