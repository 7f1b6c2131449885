"""What the work assumed or left out, as sentences for the user."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from fewlabel.errors import FewlabelWarning
from fewlabel.runtime.progress import showing_progress


@contextmanager
def working(notes: list[str]) -> Iterator[None]:
    """Show progress, and keep what the work warns of as notes for the summary."""
    with showing_progress(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FewlabelWarning)  # A second fit has the same notes.
        yield
    ours = (str(warning.message) for warning in caught if warning.category is FewlabelWarning)
    notes += dict.fromkeys(ours)
