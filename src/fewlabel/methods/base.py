"""What all methods share: scikit-learn's contract, from raw items and labels to a saved model."""

import warnings
from abc import abstractmethod
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fewlabel.arrays import Array, Floats, Ints, Mask, normalize_rows, one_hot
from fewlabel.dataset.labels.tags import warn_of_tags
from fewlabel.dataset.schema import Schema, schema_of
from fewlabel.diagnostics.decision import decide
from fewlabel.diagnostics.drift import ALL, FEWEST_ITEMS, PROFILED_ITEMS, Drift, Profile
from fewlabel.diagnostics.reasons.examples import Examples
from fewlabel.diagnostics.reasons.occlusion import Background
from fewlabel.encode.encoder import Encoder
from fewlabel.encode.image.images import KeepImages
from fewlabel.encode.items import (
    all_blank,
    as_items,
    blank_images,
    is_image_stack,
    schema_for,
    take,
    with_names_of_one_type,
)
from fewlabel.encode.leaks import without_leaks
from fewlabel.encode.reduce import sample_rows
from fewlabel.encode.spans import Span, spans
from fewlabel.encode.transformers import EncoderSetting
from fewlabel.errors import InputError, warn
from fewlabel.labels import (
    UNLABELED,
    as_classes,
    as_labels,
    encode_labels,
    is_labeled,
    order_of_appearance,
    require_same_order,
    warn_of_two_marks,
)
from fewlabel.methods.catalog import method_name
from fewlabel.methods.estimator import Estimator
from fewlabel.methods.parameters import Seed, check_parameters
from fewlabel.runtime.memory import require_memory
from fewlabel.store.model import write_model

BYTES_PER_PROBABILITY = 16
"""The least that any method needs for each item and class."""


class Method(Estimator):
    """A semi-supervised classifier. A subclass supplies `_fit` and `_predict_proba` on vectors.

    Parameters
    ----------
    unlabeled
        The label that marks an unlabelled item, beside None, NaN and "". None frees -1 to be
        a class.
    encoder
        The pretrained model for texts or photos: a name or a folder. "pixels" uses none. Or a
        scikit-learn transformer for all the columns, or a dict from some columns to a transformer
        each. Transformers are copied, and fitted on all the items without their labels.
    scale
        Whether to put number columns on one scale. "auto" leaves embeddings and principal
        components as they are.
    device
        Where networks and pretrained models run: "auto", "cpu", "cuda", "mps" and so on.
    random_state
        The seed. The same seed gives the same result.

    Attributes
    ----------
    classes_
        The sorted classes.
    transduction_
        The label of each item given to `fit`. Given labels are never changed.
    label_distributions_
        The class probabilities of each item given to `fit`.
    decision_weights_
        None, or a weight for each class, by which `decide` favours those that would go unfound.
    profile_
        What the fitted items were like, by which `predict_proba` knows unusual ones.
    class_codes_
        For each class, the number that it goes by inside the method.
    n_features_in_
        The number of columns given to `fit`.
    feature_names_in_
        Their names, if the items were a table with texts for names.
    """

    unlabeled: Any = UNLABELED
    encoder: EncoderSetting = None
    scale: bool | Literal["auto"] = "auto"
    device: str = "auto"
    random_state: Seed | np.random.RandomState | None = None

    is_slow: ClassVar[bool] = False
    """Whether fitting takes too long to repeat unasked."""
    gives_tags: ClassVar[bool] = False
    """Whether an item may get any number of `classes_`."""
    presets: ClassVar[dict[str, dict[str, Any]]] = {}

    @abstractmethod
    def _fit(self, x: Any, codes: Ints) -> Floats:
        """Learn from encoded items and class codes; return the items' probability of each code."""

    @abstractmethod
    def _predict_proba(self, x: Any) -> Floats:
        """The probability of each class code, for new encoded items."""

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from items `X` and labels `y`, most of which may be missing."""
        items = self._start_fit(X)
        require_same_order(X, y)
        labels = as_labels(y, items.shape[0])
        self.classes_, codes = self.encode_labels(labels)
        warn_of_two_marks(labels, self.classes_, codes)
        count, known = len(self.classes_), codes != UNLABELED
        require_memory(
            BYTES_PER_PROBABILITY * len(codes) * count,
            f"Labelling {len(codes):,} items with {count:,} classes",
            "Check that the labels are classes, or fit on a sample and predict the rest in parts.",
        )
        # Random draws and ties follow the codes, so the codes must not follow the classes' names.
        self.class_codes_ = (
            np.arange(count) if self._needs_sorted_codes() else order_of_appearance(codes, count)
        )
        if (schema := schema_of(X)) is None:
            warn_of_tags(self.classes_)
            items = self._without_leaks(items, labels)
            schema = schema_for(items, codes)
        x = self._fit_encoder(items, schema)
        self._note_blank_images(blank_images(items) | blank_images(x), known)
        with warnings.catch_warnings():  # scikit-learn takes a label a class for a regression.
            warnings.filterwarnings("ignore", "The number of unique classes is greater than 50%")
            x, by_code = self._learn(items, x, np.where(known, self.class_codes_[codes], UNLABELED))
        probabilities = self._by_class(self._doubt_blanks(by_code, items, x))
        probabilities[known] = one_hot(codes[known], count)
        self.label_distributions_ = probabilities
        self.profile_ = self._profile(items, x, by_code.argmax(1))
        self.transduction_ = self.classes_[self.decide(probabilities)]
        return self

    def predict_proba(self, X: Any) -> Floats:
        """A row for each item, a column for each of `classes_`.

        Items unlike all that were fitted get nearly equal probabilities.
        """
        return self.predict_proba_noting(X, None)

    def predict_proba_noting(self, X: Any, drift: Drift | None) -> Floats:
        """`predict_proba`, which also shows the items to a `Drift` of `profile_`."""
        check_is_fitted(self, "transduction_")
        items = as_items(X)
        if self.profile_ is None:
            by_code = self._predict_proba(x := self._encode(items))
        else:
            x, blanks = self.encoder_.transform_with_blanks(self._checked(items), self.device)
            by_code = self.profile_.predict(self._predict_proba, x, blanks, drift)
        return self._by_class(self._doubt_blanks(by_code, items, x))

    def predict_encoded(self, x: Array) -> Floats:
        """The model's own scores, the highest for its prediction, for `encoder_`'s vectors."""
        return self._predict_proba(x).take(self.class_codes_, axis=1)

    def predict(self, X: Any) -> Array:
        """The class of each item."""
        codes = self.decide(self.predict_proba(X))
        return self.classes_[codes]

    def encode_labels(self, y: Any) -> tuple[Array, Ints]:
        """The sorted classes, and each item's position among them or `UNLABELED`."""
        return encode_labels(y, self.unlabeled, self._declared())

    def decide(self, probabilities: Floats) -> Array:
        """For each row of `predict_proba`, the position in `classes_`, or a mask of tags."""
        return decide(probabilities, self.decision_weights_).codes

    def labels_of(self, decided: Array) -> Array:
        """What `decide` gave, as the labels in a file."""
        return self.classes_[decided]

    def answers(self, probabilities: Floats) -> tuple[Array, Floats]:
        """The label and the confidence that a file gives to items with these probabilities."""
        codes = self.decide(probabilities)
        return self.labels_of(codes), probabilities[np.arange(len(codes)), codes]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the items that have a label."""
        predicted = self.predict(X)
        require_same_order(X, y)
        labels = as_labels(y, len(predicted))
        known = is_labeled(labels, self.unlabeled)
        weights = np.ones(len(known)) if sample_weight is None else np.asarray(sample_weight, float)
        if weights.shape != known.shape:
            raise InputError(f"sample_weight needs a number for each of the {len(known)} items.")
        if not weights[known].any():
            raise InputError("No item has a label that counts, so there is nothing to score.")
        given = as_classes(labels[known])
        if isinstance(given[0], str) != isinstance(predicted[0], str):
            raise InputError(
                f"The model's classes are like {self.classes_.tolist()[0]!r}, but y has labels "
                f"like {given.tolist()[0]!r}. Give texts for texts, and numbers for numbers."
            )
        return float(np.average(given == predicted[known], weights=weights[known]))

    def save(self, path: str | Path) -> None:
        """Write a model folder, which `fewlabel.load` opens."""
        check_is_fitted(self, "transduction_")
        write_model(Path(path), method_name(type(self)), self)

    @abstractmethod
    def twin(self) -> Method:
        """The fairest baseline for this method that learns from the labels alone."""

    def _start_fit(self, X: Any) -> Any:
        self.__dict__.pop("transduction_", None)  # If this fit fails, the last one is gone too.
        self.background_: Background | None = None  # `fewlabel.fit` adds these, for the reasons.
        self.examples_: Examples | None = None
        self.decision_weights_: Floats | None = None  # A `_fit` that sets them gives scores.
        check_parameters(self)
        items = as_items(X)
        validate_data(self, with_names_of_one_type(items), skip_check_array=True)
        return items

    def _learn(self, items: Any, x: Any, codes: Ints) -> tuple[Any, Floats]:
        """The items as they are encoded afterwards, which fine-tuning changes, and `_fit`."""
        return x, self._fit(x, codes)

    def _shared_with(self, base: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(base)}

    def _with(self, **changes: Any) -> Self:
        return clone(self).set_params(**changes)

    def _declared(self) -> dict[Any, str]:
        """The classes that need no label, each with its description."""
        return {}

    def _spare_seconds(self) -> float:
        """What a better encoding may take."""
        return 0

    def _without_leaks(self, items: Any, labels: Array) -> Any:
        return without_leaks(items, labels, self.unlabeled)

    def _fit_encoder(self, items: Any, schema: Schema | None) -> Any:
        for_texts = bool(self._declared()), self._spare_seconds()
        self.encoder_ = Encoder(self.encoder, self.scale, self._takes_images(), *for_texts)
        return self.encoder_.fit_transform(items, self.device, schema)

    def _profile(self, items: Any, x: Any, codes: Ints) -> Profile | None:
        """None for items that are encoded by views or by a user's own classifier."""
        if not isinstance(self.encoder_, Encoder) or len(codes) < FEWEST_ITEMS:
            return None
        rows = sample_rows(np.arange(len(codes)), PROFILED_ITEMS)
        if self.encoder_.gives_pixels:
            return Profile(x[rows], codes[rows], [Span(ALL, "other", 0, x[0].size)])
        # `_fit` may have turned the pixels that it was given into vectors after all.
        x = self._encode(take(items, rows)) if is_image_stack(x) else x[rows]
        return Profile(x, codes[rows], spans(self.encoder_))

    def _encode(self, items: Any) -> Any:
        return self.encoder_.transform(self._checked(items), self.device)

    def _checked(self, items: Any) -> Any:
        if isinstance(items, np.ndarray) and not is_image_stack(items):
            try:
                validate_data(self, items, reset=False, skip_check_array=True)
            except ValueError as error:
                raise InputError(str(error)) from error
        return items

    def _needs_sorted_codes(self) -> bool:
        """Whether the code k must stand for `classes_[k]`."""
        return False

    def _by_class(self, by_code: Floats) -> Floats:
        """The columns in the order of `classes_`. In a tie, the first code gets the least lead."""
        if (unsound := ~np.isfinite(by_code).all(1)).any():
            raise InputError(
                f"The probabilities of {unsound.sum():,} items are not numbers; the first is item "
                f"{unsound.argmax()}, counted from 0. Look for huge values, and check that any "
                "classifier or network of your own can take these items."
            )
        tied = np.flatnonzero((by_code == by_code.max(1, keepdims=True)).sum(1) > 1)
        first = tied, by_code[tied].argmax(1)
        by_code[first] = np.nextafter(by_code[first], 1)
        scores, weights = by_code.take(self.class_codes_, axis=1), self.decision_weights_
        return scores if weights is None else normalize_rows(scores / weights)

    def _note_blank_images(self, blank: Mask, known: Mask) -> None:
        self.doubts_blank_images_ = not (blank & known).any()  # Labelled, they are a class's own.
        if self.doubts_blank_images_ and blank.any():
            warn(
                f"{blank.sum():,} images are blank, so their labels are guesses of low confidence. "
                f"The first are items {np.flatnonzero(blank)[:5].tolist()}, counted from 0.",
                stacklevel=3,
            )

    def _doubt_blanks(self, probabilities: Floats, items: Any, x: Any) -> Floats:
        """Filled with medians, an item of which nothing is known would pass for a typical one."""
        blank = all_blank(items)
        if self.doubts_blank_images_:
            blank = blank | blank_images(items) | blank_images(x)
        probabilities[blank] = 0.3 * probabilities[blank] + 0.7 / probabilities.shape[1]
        return probabilities

    def _takes_images(self) -> KeepImages:
        """Whether `_fit` can work on pixels. If not, images reach it as vectors."""
        return False

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _state(self) -> dict[str, Any]:
        seed = self.random_state if isinstance(self.random_state, int | np.integer) else None
        # The machine that loads the model may lack this one's device.
        return vars(self) | {"device": "auto", "random_state": seed}

    def _upgrade(self, version: int) -> None:
        if version < 4:
            self.profile_ = None
        added = dict.fromkeys(["background_", "examples_", "decision_weights_"])
        self.__dict__ = added | self.__dict__
        if hasattr(self, "classes_") and not hasattr(self, "class_codes_"):
            self.class_codes_ = np.arange(len(self.classes_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags
