"""A new kind of column: places, written as "52.52 N 13.40 E"."""

import numpy as np
import pandas as pd

from fewlabel import ColumnKind, register_column_kind

PLACE = r"([\d.]+) ([NS]) ([\d.]+) ([EW])"


@register_column_kind
class Places(ColumnKind):
    """Points on a sphere, so that places on either side of the date line are neighbours."""

    def recognizes(self, column: pd.Series) -> bool:
        return column.head(100).astype("str").str.fullmatch(PLACE, case=False).mean() > 0.8

    def transform(self, column: pd.Series) -> np.ndarray:
        parts = column.str.upper().str.extract(PLACE)
        north = np.radians(parts[0].astype(float)) * np.where(parts[1] == "N", 1, -1)
        east = np.radians(parts[2].astype(float)) * np.where(parts[3] == "E", 1, -1)
        ring = np.cos(north)
        return np.column_stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)])
