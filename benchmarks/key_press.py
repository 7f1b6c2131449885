"""Milliseconds from a key press to the next item on the screen, while the model refits.

    python benchmarks/key_press.py

It labels the made-up table of product.py, at 50,000 rows, in Chromium.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright
from product import labelled_items

from fewlabel.evaluate.draws import draw_labels

ROWS, PRESSES, PAUSE_MILLISECONDS = 50_000, 200, 50

# From the key's own time stamp to the frame that draws the next item.
STOPWATCH = """() => {
  let pressed, stop;
  addEventListener("keydown", (event) => {
    pressed = event.timeStamp;
    window.lap = new Promise((resolve) => (stop = resolve));
  }, true);
  const drawn = () => stop([performance.now() - pressed, learning.classList.contains("busy")]);
  new MutationObserver(() => requestAnimationFrame(drawn)).observe(content, { childList: true });
}"""


def press_keys(link: str) -> np.ndarray:
    """For each press, the wait and whether the model was learning."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(link)
        page.wait_for_selector("#classes button")
        page.evaluate(STOPWATCH)
        laps = []
        for key in np.random.default_rng(0).integers(5, size=PRESSES):
            page.keyboard.press(str(key))
            laps.append(page.evaluate("lap"))
            page.wait_for_timeout(PAUSE_MILLISECONDS)
    return np.array(laps)


def main() -> None:
    table, truth = labelled_items(Path(), "table", ROWS)
    labels = [code if code >= 0 else "" for code in draw_labels(truth, 50, 0)]
    with TemporaryDirectory() as scratch:
        table.assign(label=labels).to_csv(Path(scratch, "data.csv"), index=False)
        command = [sys.executable, "-m", "fewlabel", "label", "data.csv"]
        with subprocess.Popen(command, cwd=scratch, stdout=subprocess.PIPE, text=True) as server:
            try:
                link = next(
                    found[0] for line in server.stdout if (found := re.search(r"http\S+", line))
                )
                waits, learning = press_keys(link).T
            finally:
                server.kill()
    median, most = np.percentile(waits, [50, 95])
    print(f"median {median:.0f} ms, 95th percentile {most:.0f} ms, longest {waits.max():.0f} ms")
    print(f"The model was refitting during {learning.mean():.0%} of {PRESSES} presses.")


if __name__ == "__main__":
    main()
