import re
import shlex
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parent.parent
MANUAL = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.md"))


def blocks(page, languages="python"):
    return re.findall(rf"```({languages})\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", list(filter(blocks, MANUAL)), ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    exec("\n".join(code for _, code in blocks(page)), names)
    if "result" in names:
        assert names["result"].predictions["label"].notna().all()
    else:
        assert len(names["model"].transduction_) == len(names["y"])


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


@pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: page.name)
def test_worked_examples_run_from_top_to_bottom(page, run, request):
    """Each ends by asserting its own result."""
    if page.stem != "tables":
        request.getfixturevalue("_pretrained_models")
    steps, names = blocks(page, "python|sh"), {}
    assert "assert " in steps[-1][1]
    for language, code in steps:
        if language == "sh":
            run(*shlex.split(code.removeprefix("fewlabel ")))
        else:
            exec(code, names)


@pytest.mark.parametrize("page", MANUAL + EXAMPLES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
