"""A scikit-learn classifier whose parameters are each declared once, as annotated fields."""

from dataclasses import dataclass
from inspect import signature
from typing import Any, ClassVar, dataclass_transform

from sklearn.base import BaseEstimator, ClassifierMixin

from fewlabel.methods.docstrings import HelpPage, help_text, plain_signature
from fewlabel.store.model import Stored


@dataclass_transform(kw_only_default=True, eq_default=False)
class Estimator(ClassifierMixin, BaseEstimator, Stored):
    """Makes each subclass a keyword-only dataclass, whose help includes all that it inherits."""

    _page: ClassVar[HelpPage]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(tag=cls.__name__, **options)  # A method's name is public.
        cls._page = HelpPage(cls.__doc__ or "")
        dataclass(kw_only=True, eq=False, repr=False)(cls)
        pages = [vars(base)["_page"] for base in cls.__mro__ if "_page" in vars(base)]
        cls.__doc__ = help_text(cls, pages)
        vars(cls.__init__)["__signature__"] = plain_signature(signature(cls.__init__), pages)
