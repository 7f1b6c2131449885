"""A scikit-learn classifier whose parameters are each declared once, as annotated fields."""

from dataclasses import dataclass
from typing import Any, dataclass_transform

from sklearn.base import BaseEstimator, ClassifierMixin

from fewlabel.store.model import Stored


@dataclass_transform(kw_only_default=True, eq_default=False)
class Estimator(ClassifierMixin, BaseEstimator, Stored):
    """Makes each subclass a keyword-only dataclass."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(tag=cls.__name__, **options)  # A method's name is public.
        dataclass(kw_only=True, eq=False, repr=False)(cls)
