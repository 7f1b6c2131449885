"""What the user has said about the labels, and the labels that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabel.arrays import Array
from fewlabel.dataset.labels.classes import (
    check_classes,
    merge_spellings,
    require_two_classes,
    without_marks,
)
from fewlabel.dataset.labels.file import add_labels, read_labels_files
from fewlabel.io.table import Table


@dataclass(frozen=True)
class LabelOptions:
    files: Sequence[Path | Table]
    mark: str | None
    """What stands for no label, if the user has named it."""
    required: bool
    in_data: bool
    """False if what looks like labels in the data is none."""
    file_notes: list[str] = field(default_factory=list)
    """What was assumed in reading the files."""

    @property
    def file_names(self) -> str:
        return " and ".join(str(f) if isinstance(f, Path) else "labels=" for f in self.files)

    def read_files(
        self, id_column: str | None, label: str | None = None, code_page: str = ""
    ) -> pd.DataFrame | None:
        return read_labels_files(
            self.files, id_column, label, self.mark, self.file_notes, code_page
        )

    def settle(
        self,
        source: Path,
        ids: list[str],
        text: pd.Series,
        place: str,
        given: pd.DataFrame | None,
        notes: list[str],
    ) -> tuple[Array, Array]:
        """Each item's class or None, and how the item was picked.

        The labels are the `text` that was found in `place`, and those `given` in files.
        """
        text, mark = without_marks(text, self.mark)
        if mark is not None:
            notes.append(f"{mark!r} was taken to mean no label.")
        picked = np.full(len(text), "", object)
        if given is not None:
            text, picked = add_labels(text, ids, given)
            notes += self.file_notes
            place = self.file_names
        text = merge_spellings(text, notes)
        if self.required:
            require_two_classes(source, place, text, mark)
        check_classes(source, place, text)
        return text.mask(text == "").to_numpy(object, na_value=None), picked
