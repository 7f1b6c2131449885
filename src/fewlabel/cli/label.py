"""`fewlabel label`."""

import sys
import webbrowser
from dataclasses import replace
from pathlib import Path
from secrets import token_urlsafe
from threading import Thread

from fewlabel.active.adviser import Adviser
from fewlabel.active.answers import Answers
from fewlabel.active.labelling import Labelling
from fewlabel.cli.fit import REPORT, make_room, run_fit
from fewlabel.cli.handover import working
from fewlabel.cli.source import Source
from fewlabel.cli.terminal import print_notes, say
from fewlabel.cli.unreadable import on_readable
from fewlabel.dataset.dataset import Dataset
from fewlabel.io.file_names import legible
from fewlabel.methods.base import Method
from fewlabel.report.words import what_was_done
from fewlabel.store.folders import protect
from fewlabel.store.label_log import open_label_log
from fewlabel.web.app import Written, create_app
from fewlabel.web.server import listen, serve

LOG = "labels.jsonl"


def run_label(source: Source, model: Method, out: Path, port: int, open_browser: bool) -> None:
    """`model` writes the results. The page's own model shares its encoder, device and seed."""
    log_file = out / LOG
    protect([source.data], [log_file])
    make_room(out, source.files)
    # The log's labels are read from it in any case, and must stay open to undoing.
    others = [file for file in source.labels or () if file.resolve() != log_file.resolve()]
    notes: list[str] = []
    with working(notes):
        dataset = replace(source, labels=others).read_to_label()

    def advise(readable: Dataset) -> Adviser:
        return Adviser(readable.typed_items, model.encoder, model.device, model.random_state)

    def write(labeled: Dataset) -> Written:
        result = run_fit(model, lambda: labeled, source.files, out)
        summary = f"{what_was_done(result)}. The results are in {legible(str(out.absolute()))}."
        return Written(summary, (out / REPORT).read_text("utf-8"))

    with listen(port) as listener, open_label_log(log_file) as log:
        answers = Answers(dataset, log)
        with working(notes):
            adviser, aside = on_readable(answers.dataset, advise, notes)
            labelling = Labelling(answers, adviser, aside.rows)
        print_notes(dataset.notes + notes)
        token = token_urlsafe()
        link = "http://{}:{}/?token={}".format(*listener.getsockname(), token)
        say(f"Label at {link}", "bold")
        say(f"Each label is saved at once, in {log_file}. Press Ctrl-C to stop.")
        if open_browser and sys.stdout.isatty():
            Thread(target=webbrowser.open, args=[link], daemon=True).start()
        with labelling.learning_in_background():
            serve(create_app(labelling, token, write), listener)
    say(
        f"Stopped. Run the same command to carry on, or give --labels {log_file} to `fewlabel fit`."
    )
