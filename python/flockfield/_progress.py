"""A progress bar for terminals and notebooks."""

import sys
import time
from contextlib import AbstractContextManager

# Work that is over sooner shows no bar.
DELAY_SECONDS = 1.0
INTERVAL_SECONDS = 0.2
WIDTH = 30


class Bar(AbstractContextManager["Bar"]):
    """Call it with a subject, the work done and the total. It erases itself at the end of its `with` block."""

    def __init__(self) -> None:
        self._is_seen = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._next_time = time.monotonic() + DELAY_SECONDS
        self._length = 0

    def __call__(self, subject: str, done: int, total: int) -> None:
        if self._is_seen and time.monotonic() >= self._next_time:
            self._next_time = time.monotonic() + INTERVAL_SECONDS
            filled = WIDTH * done // max(total, 1)
            self._show(f"[{'#' * filled:.<{WIDTH}}] {done:,}/{total:,} {subject}")

    def _show(self, line: str) -> None:
        print(f"\r{line:{self._length}}\r", end="", file=sys.stderr, flush=True)
        self._length = len(line)

    def __exit__(self, *_: object) -> None:
        if self._length:
            self._show("")
