import pytest
from samples import pets

from fewlabel.active.adviser import Adviser
from fewlabel.active.answers import Answers
from fewlabel.active.labelling import Labelling
from fewlabel.dataset.dataset import read_dataset
from fewlabel.store.label_log import open_label_log

TABLE, TRUTH = pets(rows=42)


@pytest.fixture
def start(tmp_path):
    TABLE.to_csv(tmp_path / "pets.csv", index=False)
    dataset = read_dataset(tmp_path / "pets.csv")
    with open_label_log(tmp_path / "labels.jsonl") as log:
        yield lambda: Labelling(Answers(dataset, log), Adviser(dataset.items, None, "cpu", 0))


def test_random_items_are_asked_blind_even_after_an_undo(start):
    labelling = start()
    asked = [labelling.ask() for _ in range(10)]
    assert [q.picked for q in asked] == (["informative"] * 4 + ["random"]) * 2
    assert [q.guess for q in asked] == [
        None if q.picked == "random" else TRUTH[q.row] for q in asked
    ]
    labelling.answer(asked[4].row, "cat")
    assert labelling.undo(asked[4].row, showing=asked[9].row) == asked[4]
    assert labelling.ask() == asked[9]


def test_every_item_is_asked_once_across_a_restart_and_a_closed_tab(start):
    first = start()
    first.answer(skipped := first.ask().row, None)
    second, rows = start(), [skipped]
    abandoned = second.ask()
    while question := second.ask():
        second.answer(question.row, TRUTH[question.row])
        rows.append(question.row)
    assert sorted(rows) == list(range(12, 42))
    assert rows[-1] == abandoned.row


def test_a_new_class_is_learned(start):
    labelling = start()
    labelling.answer(labelling.ask().row, "bird")
    labelling.learn()
    assert labelling.progress().classes == [("007", 4), ("cat", 4), ("dog", 4), ("bird", 1)]
    assert labelling.ask().guess
