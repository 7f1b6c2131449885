"""`help(Method)` is a whole numpydoc page, which its bases' docstrings and its fields make up."""

import doctest
import inspect
import re

import pytest
from samples import METHODS, blobs, brief
from sklearn.base import clone

from fewlabel import FixMatch, Poisson
from fewlabel.methods.catalog import method_class
from fewlabel.methods.docstrings import HelpPage, entries
from fewlabel.methods.parameters import Positive

every_method = pytest.mark.parametrize("name", METHODS)


def section(cls, heading):
    return entries([HelpPage(cls.__doc__)], heading)


@every_method
def test_the_signature_has_only_names_and_defaults(name):
    cls = method_class(name)
    parameters = inspect.signature(cls).parameters
    assert {key: one.default for key, one in parameters.items()} == cls().get_params()
    assert all(one.annotation is one.empty for one in parameters.values())


@every_method
def test_every_parameter_is_described_in_the_order_of_the_signature(name):
    cls = method_class(name)
    described = section(cls, "Parameters")
    assert list(described) == list(inspect.signature(cls).parameters)
    assert [key for key, description in described.items() if not description.strip()] == []
    assert entries([cls._page], "Parameters").keys() <= described.keys()


@every_method
def test_the_described_attributes_exist_after_fitting(name):
    model = brief(name).fit(*blobs()[:2])
    absent = [key for key in section(type(model), "Attributes") if not hasattr(model, key)]
    assert absent == ["feature_names_in_"]  # An array's columns have no names.


@pytest.mark.parametrize("name", METHODS)
def test_a_paper_is_cited(name):
    assert re.search(r"\(\d{4}\)\. ", HelpPage(method_class(name).__doc__).sections["References"])


@every_method
def test_the_example_is_one_that_doctest_runs(name):
    (found,) = doctest.DocTestFinder(recurse=False).find(method_class(name))
    assert len(found.examples) >= 3
    assert found.examples[-1].want


def test_a_users_subclass_gets_the_same_help():
    class Warm(FixMatch):
        """Mine.

        Parameters
        ----------
        temperature
            How soft the targets are.
        """

        temperature: Positive = 0.5
        threshold: Positive = 0.7

    assert "temperature : a number above 0, default=0.5\n    How soft the targets" in Warm.__doc__
    assert "threshold : a number above 0, default=0.7\n    The confidence that" in Warm.__doc__
    assert str(inspect.signature(Warm)).startswith("(*, temperature=0.5, threshold=0.7, ")


def test_a_subclass_may_write_its_own_init():
    class Wide(Poisson):
        def __init__(self, random_state=None, neighbors=30):
            super().__init__(neighbors=neighbors, random_state=random_state)

    assert str(inspect.signature(Wide)) == "(random_state=None, neighbors=30)"
    assert clone(Wide(1, 5)).get_params() == {"neighbors": 5, "random_state": 1}
