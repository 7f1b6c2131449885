"""DATA and the options that say how to read it, declared once for the commands that take them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from fewlabel.errors import InputError

if TYPE_CHECKING:
    from fewlabel.dataset.dataset import Dataset

Data = Annotated[
    Path,
    Argument(
        metavar="DATA", help="A table (CSV, TSV, Excel, Parquet, JSON Lines), image folder or .npz."
    ),
]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The partly filled label column.")]
Labels = Annotated[
    list[Path] | None, Option(metavar="FILE", help="A table of id and label. Repeatable.")
]
Id = Annotated[str | None, Option("--id", metavar="COLUMN", help="The column that names the rows.")]
Unlabeled = Annotated[str | None, Option(metavar="MARK", help="The label that means no label.")]
Ignore = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="A column not to learn from. Repeatable.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The encoding of a text file.")]


@dataclass
class Source:
    data: Data
    label: Label = None
    labels: Labels = None
    id_column: Id = None
    unlabeled: Unlabeled = None
    ignore: Ignore = None
    sheet: Sheet = None
    encoding: Encoding = None

    @property
    def files(self) -> list[Path]:
        return [self.data, *(self.labels or ())]

    def read(self, labels_required: bool = True) -> "Dataset":
        from fewlabel.dataset.dataset import read_dataset
        from fewlabel.runtime.progress import stage

        with stage("Reading"):
            return read_dataset(
                self.data,
                label=self.label,
                labels=self.labels or (),
                id_column=self.id_column,
                unlabeled=self.unlabeled,
                ignore=self.ignore or (),
                sheet=self.sheet,
                encoding=self.encoding,
                labels_required=labels_required,
            )

    def read_to_label(self) -> "Dataset":
        """The data may have no labels yet, but must have an item without one."""
        dataset = self.read(labels_required=False)
        if None not in dataset.labels:
            column = dataset.label_column and f" in column {dataset.label_column!r}"
            raise InputError(
                f"Every item of {self.data} has a label{column or ''}, so none is left to label. "
                'If those are no labels, use --label "".'
            )
        return dataset


def with_source(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of `Source` in place of the command's first parameter."""
    shared = signature(Source).parameters
    _, *own = signature(command).parameters.values()

    @wraps(command)
    def spread_out(**options: Any) -> None:
        command(Source(**{name: options.pop(name) for name in shared}), **options)

    parameters = [p.replace(kind=Parameter.KEYWORD_ONLY) for p in (*shared.values(), *own)]
    spread_out.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    spread_out.__annotations__ = {p.name: p.annotation for p in parameters}
    return spread_out
