import re
import runpy
import shlex
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parent.parent
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
PAGES = sorted(ROOT.glob("docs/**/*.md"))
MANUAL = [*sorted(ROOT.glob("*.md")), *PAGES]
NEED_AN_ENCODER = {"texts", "photos", "no-labels", "tags"}


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda p: p.relative_to(ROOT).as_posix())


def blocks(page, languages="python"):
    return re.findall(rf"```({languages})\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def assert_shown(shown, printed):
    """The same words in the same order. Figures may differ, and `...` stands for anything."""

    def wording(text):
        return " ".join(re.sub(r"\d+(?:[.,]\d+)*", "0", text).split())

    rest = wording(printed)
    for part in filter(None, map(wording, shown.split("..."))):
        assert part in rest
        rest = rest.partition(part)[2]


def answers():
    return pd.read_csv("answers.csv", index_col="id")["label"]


def act_as_the_reader(command, remark):
    """Do by hand what the remark after a command asks for."""
    if remark == "then fill it in":
        asked = pd.read_csv(command[-1])
        asked.assign(label=asked["id"].map(answers())).to_csv(command[-1], index=False)
    elif remark:
        file = remark.removeprefix("then correct ")
        table = pd.read_csv(file)
        table.assign(status=table["id"].map(answers())).to_csv(file, index=False)


def check_the_outcome(guide):
    """What a guide promises beyond its printed lines."""
    if guide == "photos":
        assert all(file.name.startswith(file.parent.name) for file in Path("sorted").glob("*/*"))
        assert len(list(Path("sorted").glob("*/*"))) == len(list(Path("photos").glob("*/*")))
    elif guide not in ("python", "tags"):
        table = pd.read_csv("fewlabel-out/predictions.csv", index_col="id")
        accuracy = (table["label"] == answers()[table.index]).mean()
        assert accuracy > 0.8
        assert ("reason" in table) == (guide == "reasons")
    if guide == "corrections":
        edited = pd.read_csv("fewlabel-out/labeled.edited-1.csv")
        assert (table["source"] == "given").sum() > (edited["label_source"] == "given").sum()


@pytest.fixture
def _sample_data(run):
    runpy.run_path(ROOT / "examples" / "sample_data.py", run_name="__main__")


@each(GUIDES)
@pytest.mark.usefixtures("_sample_data")
def test_a_guide_can_be_followed(page, run, request, monkeypatch):
    if page.stem in NEED_AN_ENCODER:
        request.getfixturevalue("_pretrained_models")
    if page.stem == "labelling":  # It would serve until Ctrl-C. tests/web works the page itself.
        monkeypatch.setattr("fewlabel.cli.label.serve", lambda app, listener: None)
    names, printed = {}, ""
    for language, code in blocks(page, "python|sh|output"):
        if language == "python":
            exec(code, names)
        elif language == "output":
            assert_shown(code, printed)
        else:
            printed = ""
            for line in code.replace("\\\n", "").splitlines():
                command = shlex.split(line, comments=True)
                printed += run(*command[1:]).out
                act_as_the_reader(command, line.partition("# ")[2])
    check_the_outcome(page.stem)


@pytest.mark.usefixtures("_sample_data")
def test_the_readme_shows_what_is_printed(run):
    ((_, session),) = blocks(ROOT / "README.md", "console")
    for step in session.split("$ fewlabel ")[1:]:
        command, _, shown = step.partition("\n")
        assert_shown(shown, run(*command.split()).out)


@each([page for page in MANUAL if page not in GUIDES and blocks(page)])
def test_other_python_examples_run(page):
    exec("\n".join(code for _, code in blocks(page)), {"__name__": "example"})


def test_the_generated_pages_are_up_to_date():
    for file, text in runpy.run_path(ROOT / "docs" / "generate.py")["pages"]().items():
        assert file.read_text(encoding="utf-8") == text, "Run `python docs/generate.py`."


def test_the_files_that_contributing_shows_are_those_that_the_tests_run():
    files = [ROOT / "examples" / name for name in ("learner.py", "column_kind.py")]
    shown = [code for _, code in blocks(ROOT / "CONTRIBUTING.md", "py")]
    assert shown == [file.read_text(encoding="utf-8") for file in files]


def test_the_notebook_runs_and_shows_the_report(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "notebook.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert not [output for output in outputs if output.get("name") == "stderr"]
    assert any("How accurate it is" in one.get("data", {}).get("text/html", "") for one in outputs)


@each(MANUAL)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page for page in PAGES if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []
