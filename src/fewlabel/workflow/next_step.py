"""The one thing that would most improve or confirm a result."""

from collections.abc import Callable, Collection
from typing import Any

from fewlabel.diagnostics.advice import CLASS_MISSED, COVERAGE, FEW_LABELS
from fewlabel.diagnostics.assessment import Assessment
from fewlabel.diagnostics.sample import FEWEST_RANDOM, RANDOM_SAMPLE
from fewlabel.evaluate.check import TOO_SLOW
from fewlabel.find.outlook import Outlook
from fewlabel.labels import RANDOM

FIRST_CHECK = 100
"""Random labels, where nothing tells how many are needed. They give ±5 points at 90% right."""


def next_step(
    assessment: Assessment,
    method: str,
    warned_of: Collection[str],
    command: Callable[[str, dict[str, Any]], str],
    left: int,
    has_tags: bool = False,
) -> str:
    """A sentence that ends in the `command` for a verb and its options, with `left` unlabelled."""
    estimate, needed = assessment.estimate, assessment.labels_needed or 0
    figure, kinds = ("F1", "tags") if has_tags else ("accuracy", "classes")
    if assessment.note == TOO_SLOW:
        compare = command("compare", {"methods": ["auto", method]})
        return f"Measure this method beside the default one: {compare}"
    if estimate is None or COVERAGE in warned_of:
        count, purpose = needed or FIRST_CHECK, "to check all kinds of item"
    elif FEW_LABELS in warned_of or CLASS_MISSED in warned_of:
        return f"Label more items of the {kinds} in the warning: {command('suggest', {})}"
    elif estimate.basis != RANDOM_SAMPLE or FEWEST_RANDOM <= needed < left:
        count = needed or FEWEST_RANDOM
        purpose = f"to measure the {figure}{' to ±5 points' * (count < left)}"
    else:
        return f"For fewer errors, label the items that teach most: {command('suggest', {})}"
    count = _sample_size(count, left)
    check_sample = command("suggest", {"strategy": RANDOM, "n": count})
    return f"Label {count:,} random items {purpose}: {check_sample}"


def next_step_in_hunt(
    outlook: Outlook, command: Callable[[str, dict[str, Any]], str], left: int
) -> str:
    if outlook.most_found:
        count = _sample_size(FIRST_CHECK, left)
        check_sample = command("suggest", {"strategy": RANDOM, "n": count})
        return f"Look for kinds that were missed among {count} random items: {check_sample}"
    hunt = command("suggest", {})
    return f"Check the likeliest items, to find more and firm up the count: {hunt}"


def _sample_size(wanted: int, left: int) -> int:
    """A sample of all that are left would leave nothing to predict, so the smallest must do."""
    return wanted if wanted < left else min(FEWEST_RANDOM, left)
