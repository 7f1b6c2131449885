"""The labels of a folder of images: the names of its folders, and tables that list its files."""

from pathlib import Path

import pandas as pd

from fewlabel.dataset.labels.file import FILE_NAME, IMAGE, LabelsFile
from fewlabel.dataset.labels.options import LabelOptions, classes_in
from fewlabel.io.folder import folder_labels, only_keep_order


def labels_in_folder(
    folder: Path, images: list[str], options: LabelOptions, notes: list[str]
) -> tuple[pd.DataFrame, list[LabelsFile]]:
    """Each image's `label` by its folder, and labels files with ids that start from `folder`."""
    text, files = folder_labels(images), options.read_files(IMAGE)
    for file in files:
        home = file.path.resolve().parent
        if file.id_name == FILE_NAME and folder.resolve() in home.parents:
            file.rows["id"] = f"{home.relative_to(folder.resolve()).as_posix()}/" + file.rows["id"]
    if options.files and only_keep_order(images, text, classes_in(files)):
        notes.append(f"The folders are not taken as classes: none is in {options.file_names}.")
        text[:] = ""
    return text.where([options.in_data] * len(text), "").to_frame("label"), files
