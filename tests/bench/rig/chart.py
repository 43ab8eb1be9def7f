"""Charts for the docs."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib  # type: ignore
from matplotlib.figure import Figure  # type: ignore


def draw_bars(path: Path, title: str, bars: Mapping[str, float]) -> None:
    """Bars whose names start with "edgelink" stand out."""
    # Text stays text, and the same figures make the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": path.name})
    figure = Figure(figsize=(7.5, 0.8 + 0.35 * len(bars)), layout="tight")
    axes = figure.subplots()
    colours = ["#1f66c1" if name.startswith("edgelink") else "#a9b1bc" for name in bars]
    axes.bar_label(axes.barh(list(bars), list(bars.values()), color=colours), fmt="%.2f", padding=4)
    axes.set_title(title, loc="left", fontsize=11)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
