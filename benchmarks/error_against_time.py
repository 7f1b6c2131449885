"""`graph-distill` beside `fixmatch` on MNIST with 100 labels, at the same time budgets.

python benchmarks/error_against_time.py [--budgets 15 45 135] [--out FILE.png]
"""

import argparse
from time import perf_counter

from matplotlib.figure import Figure

import fewlabel
from fewlabel.evaluate.draws import draw_labels
from fewlabel.io.named import load_named

METHODS = ("fixmatch", "graph-distill")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budgets", type=float, nargs="+", default=[15, 45, 135])
    parser.add_argument("--draw", type=int, default=0)
    parser.add_argument("--out", default="docs/images/error-against-time.png")
    options = parser.parse_args()
    mnist = load_named("mnist")
    y = draw_labels(mnist.y_train, 100, options.draw)
    points: dict[str, list[tuple[float, float]]] = {name: [] for name in METHODS}
    for name in METHODS:  # Imports are not timed.
        fewlabel.create(name, max_steps=2).fit(mnist.x_train[:100], mnist.y_train[:100])
    for budget in options.budgets:
        for name in METHODS:
            start = perf_counter()
            model = fewlabel.create(name, time_budget=budget, random_state=0).fit(mnist.x_train, y)
            seconds = perf_counter() - start
            error = 100 * (1 - model.score(mnist.x_test, mnist.y_test))
            points[name].append((seconds, error))
            print(f"{name}, budget {budget:g} s: {error:.2f}% in {seconds:.1f} s", flush=True)

    figure = Figure(figsize=(5.5, 3.4), dpi=110, layout="constrained")
    axes = figure.subplots()
    for name, pairs in points.items():
        axes.plot(*zip(*pairs, strict=True), marker="o", label=name)
    axes.set(xlabel="Seconds", ylabel="Test error (%)", xlim=(0, None), ylim=(0, None))
    axes.set_title("MNIST, 100 labels")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(options.out)


if __name__ == "__main__":
    main()
