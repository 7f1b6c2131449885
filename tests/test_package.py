"""What `import fewlabel` offers, and what it costs."""

import subprocess
import sys
from itertools import combinations

import grimp
import pytest
from samples import METHODS

import fewlabel


@pytest.mark.parametrize("name", METHODS)
def test_every_method_can_be_imported_by_its_class_name(name):
    cls = type(fewlabel.create(name))
    assert getattr(fewlabel, cls.__name__) is cls
    assert cls.__name__ in dir(fewlabel)


def test_an_unknown_name_is_an_import_error():
    with pytest.raises(ImportError, match="FixMatsch"):
        from fewlabel import FixMatsch  # noqa: F401


@pytest.mark.parametrize(
    ("code", "spared"),
    [
        ("import fewlabel; dir(fewlabel); fewlabel.list_methods()", "numpy"),
        ("from fewlabel import AutoClassifier, Poisson", "torch"),
        ("from fewlabel import AutoClassifier, predict", "scipy.stats"),
    ],
)
def test_a_name_loads_only_what_it_needs(code, spared):
    check = f"{code}; import sys; sys.exit({spared!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_no_two_files_import_each_other():
    graph = grimp.build_graph("fewlabel", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    pairs = combinations(imports, 2)
    assert [(a, b) for a, b in pairs if a in imports[b] and b in imports[a]] == []
