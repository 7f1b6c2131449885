"""The pictures that comparisons draw. Figures are made without pyplot, so no screen is needed."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fewlabel.arrays import Floats, Ints

PANELS = {"transductive": "Unlabelled training items", "inductive": "New items"}


def error_curves(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(10, 4.4), dpi=130, layout="constrained")
    colors = {name: f"C{number}" for number, name in enumerate(table["method"].unique())}
    counts = sorted(table["labels"].unique())
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (column, title) in zip(panels, PANELS.items(), strict=True):
        for (name, twin), rows in table.sort_values("labels").groupby(["method", "twin"]):
            style = {"ls": "--", "marker": "x", "alpha": 0.6} if twin else {"marker": "o"}
            spread = None if twin else rows[f"{column}_sd"].fillna(0)
            axes.errorbar(
                rows["labels"], rows[column], spread, color=colors[name], capsize=3, **style
            )
        axes.set(title=f"{title} ({column})", xlabel="Labels", xscale="log")
        axes.set_xticks(counts, map(str, counts))
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    panels[0].set(ylabel="Error (%)", ylim=(0, None))
    keys = [Line2D([], [], color=color, marker="o", label=name) for name, color in colors.items()]
    keys.append(Line2D([], [], color="grey", ls="--", marker="x", label="labels-only twin"))
    legend = figure.legend(handles=keys, loc="outside right upper", frameon=False)
    for text in legend.get_texts():  # Users name their own methods, and `$` would start a formula.
        text.set_parse_math(False)
    return figure


def class_maps(maps: Mapping[str, Floats], codes: Ints) -> Figure:
    """Two-dimensional maps of the same items, coloured by class."""
    figure = Figure(figsize=(5 * len(maps), 4.8), dpi=100, layout="constrained")
    for axes, (title, points) in zip(figure.subplots(1, len(maps)), maps.items(), strict=True):
        dots = axes.scatter(*points.T, c=codes, cmap="tab10", s=4, vmin=-0.5, vmax=9.5)
        axes.set(title=title, xticks=[], yticks=[])
    figure.legend(*dots.legend_elements(), loc="outside right center", frameon=False)
    return figure
