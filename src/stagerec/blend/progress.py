"""Progress on a terminal, and silence anywhere else."""

import sys
import threading
from collections.abc import Iterable
from typing import TypeVar

Step = TypeVar("Step")


def progress(steps: Iterable[Step], description: str, total: int) -> Iterable[Step]:
    """Yield `steps`, with a bar that vanishes at the end. Only the main thread draws one."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not (on_main_thread and sys.stderr and sys.stderr.isatty()):
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, description, total, console=Console(stderr=True), transient=True)
