"""Methods on small images: the test error and the time to fit.

    python benchmarks/images.py supervised fixmatch [--draws 0 1 2]
    python benchmarks/images.py fixmatch --data cifar10 --labels 4000 --twin --set max_steps=9000

`--data` is a named set, or an .npz with x_train, y_train, x_test and y_test. `--skew 10` thins the
classes until the largest is ten times the smallest. `--items` keeps so many training images, and a
quarter as many test images.
"""

import argparse
from time import perf_counter, process_time

import numpy as np

import fewlabel
from fewlabel.cli.options import parse_settings
from fewlabel.evaluate.draws import draw_labels
from fewlabel.io.named import NamedSet, load_named


def load(name: str, skew: float = 1) -> NamedSet:
    data = NamedSet(**np.load(name)) if name.endswith(".npz") else load_named(name)
    rng, parts = np.random.default_rng(0), []
    shares = rng.permutation(np.geomspace(1, 1 / skew, data.y_train.max() + 1))
    for x, y in (data[:2], data[2:]):
        kept = rng.random(len(x)) < shares[y.ravel()]
        parts += [x[kept], y.ravel()[kept].astype(int)]
    return NamedSet(*parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="+", choices=fewlabel.list_methods())
    parser.add_argument("--data", default="mnist")
    parser.add_argument("--labels", type=int, default=100)
    parser.add_argument("--draws", type=int, nargs="+", default=[0])
    parser.add_argument("--skew", type=float, default=1)
    parser.add_argument("--items", type=int)
    parser.add_argument("--twin", action="store_true", help="also run each method's twin")
    parser.add_argument("--set", action="append", metavar="KEY=VALUE")
    options = parser.parse_args()
    data = load(options.data, options.skew)
    if options.items:
        data = data.first(options.items, options.items // 4)
    for name in options.methods:
        method = fewlabel.create(name, **{"random_state": 0} | parse_settings(options.set))
        models = {name: method} | ({f"{name}'s twin": method.twin()} if options.twin else {})
        for draw in options.draws:
            for title, model in models.items():
                wall, cpu = perf_counter(), process_time()
                model.fit(data.x_train, draw_labels(data.y_train, options.labels, draw))
                times = f"{perf_counter() - wall:.0f} s, {process_time() - cpu:.0f} CPU s"
                error = 1 - model.score(data.x_test, data.y_test)
                print(f"{title}, draw {draw}: {error:.2%} in {times}", flush=True)


if __name__ == "__main__":
    main()
