"""Shows a job's progress in a terminal or a notebook."""

import html
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass

BAR_COLUMNS = 20


@dataclass(frozen=True)
class Progress:
    """A stage of a job has handled `done` of its `total` rows. `pace` has its rate and time, in words."""

    stage: str
    done: int
    total: int
    pace: str


class Display:
    """Shows nothing itself, which suits a log file."""

    def __init__(self) -> None:
        self.stages: dict[str, Progress] = {}

    def update(self, progress: Progress) -> None:
        self.stages[progress.stage] = progress
        self.draw()

    def next_job(self) -> None:
        self.stages.clear()
        self.erase()

    def draw(self) -> None:
        pass

    def erase(self) -> None:
        """Makes way for other output."""

    def lines(self) -> list[str]:
        width = max(map(len, self.stages))
        return [
            f"{p.stage:{width}} {p.done * 100 // p.total:3}% "
            f"[{'=' * (p.done * BAR_COLUMNS // p.total):-<{BAR_COLUMNS}}]  {p.pace}"
            for p in self.stages.values()
        ]


class Callback(Display):
    def __init__(self, call: Callable[[Progress], object]) -> None:
        super().__init__()
        self.call = call

    def update(self, progress: Progress) -> None:
        self.call(progress)


class Terminal(Display):
    """Between drawings the cursor rests at the start of the first bar, so erasing needs no count of lines."""

    drawn = False

    def draw(self) -> None:
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        lines = [line[: columns - 1] + "\n" for line in self.lines()]
        self.drawn = True
        print("\r\x1b[J" + "".join(lines) + f"\x1b[{len(lines)}A", end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self.drawn:
            self.drawn = False
            print("\r\x1b[J", end="", file=sys.stderr, flush=True)


class Notebook(Display):
    """Updates one output of the cell, which needs no widget extension."""

    handle = None

    def draw(self) -> None:
        from IPython.display import display

        rows = "".join(
            f'<tr><td>{html.escape(p.stage)}</td><td><progress value="{p.done}" max="{p.total}"></progress>'
            f"</td><td>{html.escape(p.pace)}</td></tr>"
            for p in self.stages.values()
        )
        shown = {"text/plain": "\n".join(self.lines()), "text/html": f"<table>{rows}</table>"}
        if self.handle:
            self.handle.update(shown, raw=True)
        else:
            self.handle = display(shown, raw=True, display_id=True)


def display_for(progress: bool | Callable[[Progress], object]) -> Display:
    if callable(progress):
        return Callback(progress)
    ipython = sys.modules.get("IPython")
    if progress and ipython and hasattr(ipython.get_ipython(), "kernel"):
        return Notebook()
    # IDLE's stream says that it is a terminal, and is none.
    is_terminal = sys.stderr is sys.__stderr__ and os.isatty(2) and os.environ.get("TERM") != "dumb"
    return Terminal() if progress and is_terminal else Display()
