"""Write the files that the guides use into the working directory.

The tables and texts are made up. `answers.csv` has every item's true label, for the steps in which
you would label by hand.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_sample_image

REQUESTS = {
    "billing": [
        "I was charged twice this month",
        "My invoice shows the wrong amount",
        "Please refund my last payment",
        "Why has the price gone up",
        "There is a fee on my bill that I do not know",
    ],
    "delivery": [
        "My parcel has not arrived",
        "The courier left the box at the wrong house",
        "When will my order be shipped",
        "Tracking has not moved for a week",
        "Can you deliver on Saturday",
    ],
    "login": [
        "My password is refused",
        "I am locked out of my account",
        "The reset link has expired",
        "I never get the sign-in code",
        "I forgot my user name",
    ],
}
OPENINGS = ["", "Hello. ", "Second time I write. "]
URGENT_ENDING = " - I need this fixed today!"
CLASSES = "label,description\nbilling,invoices and refunds\ndelivery,parcels\nlogin,passwords\n"
SCENES = {"tower": ("china", 80, 90), "lake": ("china", 400, 130), "flower": ("flower", 190, 110)}
"""Where each class is cropped from scikit-learn's photos (danielbuechele, vultilion; CC BY 2.0)."""


def customers(rng: np.random.Generator, count: int) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "id": [f"C-{number}" for number in range(1001, 1001 + count)],
            "contract": rng.choice(["monthly", "yearly"], count),
            "months": rng.integers(1, 72, count),
            "charge": rng.normal(60, 15, count).round(2),
            "support_calls": rng.poisson(1.5, count),
        }
    )
    risk = 4 * (table["contract"] == "monthly") + table["support_calls"] - table["months"] / 15
    return table.assign(status=np.where(risk + rng.normal(size=count) > 3, "churned", "stayed"))


def payments(rng: np.random.Generator, count: int) -> pd.DataFrame:
    fraud = rng.random(count) < 0.1
    return pd.DataFrame(
        {
            "id": [f"P-{number}" for number in range(1, 1 + count)],
            "amount": rng.lognormal(3 + 2.5 * fraud, 0.7).round(2),
            "km_from_home": rng.lognormal(2 + 3 * fraud, 0.9).round(1),
            "online": np.where(rng.random(count) < 0.3 + 0.6 * fraud, "yes", "no"),
            "label": np.where(fraud, "fraud", "other"),
        }
    )


def tickets() -> pd.DataFrame:
    rows = [
        (opening + request + ending, topic, topic + ";urgent" * (ending == URGENT_ENDING))
        for topic, requests in REQUESTS.items()
        for request, opening, ending in product(requests, OPENINGS, [".", URGENT_ENDING])
    ]
    rows += [(opening + "Thanks, all is fine now.", None, "none") for opening in OPENINGS]
    table = pd.DataFrame(rows, columns=["text", "topic", "tags"]).sample(frac=1, random_state=0)
    table.insert(0, "id", [f"T-{number}" for number in range(1, 1 + len(table))])
    return table.reset_index(drop=True)


def write_photos(rng: np.random.Generator, folder: Path) -> None:
    for scene, (photo, left, top) in SCENES.items():
        whole = Image.fromarray(load_sample_image(f"{photo}.jpg"))
        for number in range(6):
            x, y = left + int(rng.integers(80)), top + int(rng.integers(80))
            file = folder / (scene if number < 3 else "unlabeled") / f"{scene}-{number}.jpg"
            file.parent.mkdir(parents=True, exist_ok=True)
            whole.crop((x, y, x + 150, y + 150)).save(file)


def main() -> None:
    rng = np.random.default_rng(0)
    people, paid, tagged = customers(rng, 1200), payments(rng, 1000), tickets()
    asked = tagged.dropna().drop(columns="tags")
    known_frauds = paid["label"][paid["label"] == "fraud"][:30]
    files = {
        "customers.csv": people[:1000].assign(status=people["status"][:100]),
        "new-customers.csv": people[1000:].drop(columns="status"),
        "payments.csv": paid.assign(label=known_frauds),
        "tickets.csv": asked.assign(topic=asked.groupby("topic").head(5)["topic"]),
        "inbox.csv": asked.drop(columns="topic"),
        "tagged.csv": tagged.drop(columns="topic").assign(tags=tagged["tags"][:40]),
        "answers.csv": pd.concat(
            pd.DataFrame({"id": table["id"], "label": table.iloc[:, -1]})
            for table in (people, paid, asked)
        ),
    }
    for name, table in files.items():
        table.to_csv(name, index=False)
    Path("classes.csv").write_text(CLASSES, "utf-8")
    write_photos(rng, Path("photos"))


if __name__ == "__main__":
    main()
