"""Text that a spreadsheet would run as a formula, made safe in a way that can be undone."""

import pandas as pd

# Text that already starts with quotes gains one more, so that taking one off restores it.
# Spreadsheets may trim spaces first, and East Asian ones take the full-width signs too.
FORMULA_SIGNS = "-=+@\t\r\uff1d\uff0b\uff0d\uff20"
_FORMULA = f"^'*[\\x00- \xa0\u3000]*[{FORMULA_SIGNS}]"
_DIGITS = r"(?:\d+|\d{1,3}(?:[.,' \xa0]\d{2,3})+)(?:[.,]\d*)?|[.,]\d+"
_SIGNED_NUMBER = rf"'* *[+-][$€£]?(?:{_DIGITS})(?:[eE][+-]?\d+)? ?[%€]? *"


def escape_formulas(text: pd.Series) -> pd.Series:
    """Put `'` before each cell that would run. Numbers such as -1 stay numbers."""
    risky = _is_risky(text)
    return text.mask(risky, "'" + text) if risky.any() else text


def unescape_formulas(text: pd.Series) -> pd.Series:
    """Undo `escape_formulas`."""
    quoted = text.str.startswith("'")
    return text.mask(quoted & _is_risky(text), text.str[1:]) if quoted.any() else text


def without_guards(text: pd.Series) -> pd.Series:
    """Programs write `="007"` so that Excel keeps the zeros."""
    return text.mask(text.str.fullmatch(r'="[\w .:/-]+"'), text.str[2:-1])


def _is_risky(text: pd.Series) -> pd.Series:
    risky = text.str.contains(_FORMULA)
    return risky & ~text.str.fullmatch(_SIGNED_NUMBER) if risky.any() else risky
