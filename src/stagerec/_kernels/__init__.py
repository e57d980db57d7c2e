"""Stateless `nogil` kernels on plain arrays, in the widest instruction set the CPU runs.

The environment variable STAGEREC_INSTRUCTION_SET forces one of `INSTRUCTION_SETS`.
"""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from .cpu import instruction_sets

INSTRUCTION_SETS = instruction_sets()
INSTRUCTION_SET = os.environ.get("STAGEREC_INSTRUCTION_SET") or INSTRUCTION_SETS[-1]
if INSTRUCTION_SET not in INSTRUCTION_SETS:
    raise ValueError(
        f"STAGEREC_INSTRUCTION_SET is {INSTRUCTION_SET!r}, but this machine runs {INSTRUCTION_SETS}"
    )

if not TYPE_CHECKING:  # type checkers read the .pyi files instead

    def __getattr__(name: str) -> object:
        for module in (f"{name}_{INSTRUCTION_SET}", name):
            if find_spec(f"{__name__}.{module}"):
                globals()[name] = import_module(f"{__name__}.{module}")
                return globals()[name]
        raise AttributeError(name)
