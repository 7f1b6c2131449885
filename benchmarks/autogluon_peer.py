"""The whole `fit` command beside AutoGluon's pseudo-labelling, on tables of 6,000 rows.

    python benchmarks/autogluon_peer.py DATA_FOLDER PEER_PYTHON [--draws 1] [--only NAME ...]

PEER_PYTHON has autogluon.tabular with the libraries of its default models. Each side is one
process that reads the same partly labelled CSV, saves a model and writes a label for every row.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from accuracy import keep_few_labels, read
from measure import measure, measure_fewlabel
from tasks import error, print_markdown

TABLES = ["adult", "dry_bean", "pendigits"]

# `fit(unlabeled_data=...)` is used by no model. `fit_pseudolabel` is what pseudo-labels, and its
# docs advise taking the probabilities that it returns.
PEER = """
import sys
import pandas as pd
from autogluon.tabular import TabularPredictor

table, out = pd.read_csv(sys.argv[1]), sys.argv[2]
given = table.dropna(subset="label")
predictor = TabularPredictor("label", path=out, verbosity=0)
_, probabilities = predictor.fit_pseudolabel(
    table.drop(index=given.index, columns="label"), train_data=given, return_pred_prob=True
)
table["label"].fillna(probabilities.idxmax(axis=1)).to_csv(f"{out}/predictions.csv")
"""


def one_draw(source: Path, seed: int, peer: Path) -> dict[str, float]:
    items, truth = read(source)
    shown = keep_few_labels("tables", truth, np.random.default_rng(seed))
    with TemporaryDirectory() as scratch:
        data, ours, theirs = (Path(scratch, name) for name in ("data.csv", "ours", "theirs"))
        labels = [f"class {code}" if code >= 0 else None for code in shown]
        items.assign(label=labels).to_csv(data, index=False)
        seconds = {
            "`fit`, seconds": measure_fewlabel("fit", data, "--out", ours).seconds,
            "AutoGluon, seconds": measure(peer, "-c", PEER, data, theirs).seconds,
        }
        return seconds | {
            "`fit`, error (%)": error(written_codes(ours), truth, shown),
            "AutoGluon, error (%)": error(written_codes(theirs), truth, shown),
        }


def written_codes(folder: Path) -> np.ndarray:
    labels = pd.read_csv(folder / "predictions.csv")["label"]
    return labels.str.removeprefix("class ").to_numpy(int)


def rows(options: argparse.Namespace) -> Iterator[dict[str, object]]:
    for name in options.only:
        source = options.folder / "tables" / f"{name}.csv.gz"
        draws = [one_draw(source, seed, options.peer) for seed in range(options.draws)]
        mean = pd.DataFrame(draws).mean()
        ratio = mean["AutoGluon, seconds"] / mean["`fit`, seconds"]
        yield {"Table": f"`{name}`", **mean.to_dict(), "Times as fast": ratio}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("peer", type=Path, help="the Python that has AutoGluon")
    parser.add_argument("--draws", type=int, default=1)
    parser.add_argument("--only", nargs="+", default=TABLES, help="names of tables")
    print_markdown(rows(parser.parse_args()))
