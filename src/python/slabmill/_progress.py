"""A run's progress as a bar, in a notebook or on standard error."""

import html
import shutil
import sys
import time
from typing import Any

from ._display import one_line, show_bytes

CELLS = 20
SECONDS_BETWEEN = 0.1


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython and hasattr(ipython.get_ipython(), "kernel"))


def show_seconds(seconds: float) -> str:
    if seconds >= 3600:
        return f"{seconds // 3600:.0f} h {seconds % 3600 // 60:.0f} min"
    return f"{seconds // 60:.0f} min {seconds % 60:.0f} s" if seconds >= 60 else f"{seconds:.0f} s"


class Bar:
    """`wanted` is None for a bar only where someone watches."""

    def __init__(self, wanted: bool | None) -> None:
        self.notebook = in_notebook()
        self.shown = (self.notebook or sys.stderr.isatty()) if wanted is None else wanted
        self.drawn_at: float | None = None
        self.handle: Any = None  # of the notebook's output

    def update(self, progress: dict[str, Any]) -> None:
        now = time.monotonic()
        if not self.shown or (self.drawn_at and now - self.drawn_at < SECONDS_BETWEEN):
            return
        self.drawn_at = now
        fraction = progress["job_fraction"]
        words = [f"{int(100 * fraction)}%"]
        if progress["bytes"] > 0 and progress["seconds"] > 1e-3:
            words.append(f"{show_bytes(progress['bytes'] / progress['seconds'])}/s")
        if progress["seconds_left"] >= 1:
            words.append(f"{show_seconds(progress['seconds_left'])} left")
        words.append(f"pass {progress['pass']}/{progress['passes']}: {one_line(progress['what'])}")
        if self.notebook:
            self.draw_html(f'<progress value="{fraction:.3f}"></progress> ', ", ".join(words))
        else:
            self.draw_line(f"[{'#' * int(CELLS * fraction):.<{CELLS}}] {', '.join(words)}")

    def draw_html(self, markup: str, text: str) -> None:
        from IPython.display import display

        bundle = {"text/html": markup + html.escape(text), "text/plain": text}
        if self.handle:
            self.handle.update(bundle, raw=True)
        else:
            self.handle = display(bundle, raw=True, display_id=True)  # type: ignore[no-untyped-call]

    def draw_line(self, text: str) -> None:
        columns = shutil.get_terminal_size().columns
        print(f"\r{text[: columns - 1]}\033[K", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        """Takes the bar away, so that other text can follow."""
        if self.drawn_at and self.notebook:
            self.draw_html("", "")
        elif self.drawn_at:
            self.draw_line("")
        self.drawn_at = None

    def say(self, note: str) -> None:
        if self.shown:
            self.clear()
            print(f"slabmill: {note}", file=sys.stderr)
