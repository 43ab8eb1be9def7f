"""A benchmark's figures, as Markdown."""

import re
from collections.abc import Mapping, Sequence

from rig.paths import ROOT


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


class Report:
    def __init__(self, name: str, judging: bool) -> None:
        self.missed = False
        self._judging = judging
        self._name = name
        self._rows: list[list[str]] = []
        self._blocks: list[str] = []
        self._chart: tuple[str, Mapping[str, float]] | None = None

    def row(self, measure: str, result: str, target: str = "", met: bool = True) -> None:
        self._rows.append([measure, self.judged(result, met), target])

    def judged(self, result: str, met: bool) -> str:
        """A miss fails the run, and is named on the terminal."""
        if self._judging and not met:
            self.missed = True
            print(f"Missed: {result}")
        return result

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """A table of another shape, after that of the rows."""
        self._blocks.append(markdown_table(header, rows))

    def bar_chart(self, title: str, bars: Mapping[str, float]) -> None:
        self._chart = (title, bars)

    def markdown(self, with_targets: bool = True) -> str:
        columns = 3 if with_targets and any(target for _, _, target in self._rows) else 2
        rows = markdown_table(["Measure", "Result", "Target"][:columns],
                              [row[:columns] for row in self._rows])
        return "\n\n".join(([rows] if self._rows else []) + self._blocks)

    def write_docs(self) -> None:
        text = self.markdown(with_targets=False)
        if self._chart is not None:
            from rig.chart import draw_bars  # slow to import
            draw_bars(ROOT / f"docs/images/{self._name}.svg", *self._chart)
            text += f"\n\n![{self._chart[0]}](../images/{self._name}.svg)"
        opening = f"<!-- bench:{self._name} -->"
        for page in (ROOT / "docs").glob("*/*.md"):
            new, places = re.subn(f"(?s)(?<={opening}).*?(?=<!-- /bench -->)",
                                  lambda _: f"\n{text}\n", page.read_text())
            if places:
                page.write_text(new)
                print(f"Wrote {page.relative_to(ROOT)}")
