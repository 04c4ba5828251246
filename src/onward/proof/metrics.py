"""The threshold that an experiment's metric must meet."""

from __future__ import annotations

import operator
import re
from typing import NamedTuple

from onward.base.errors import OnwardError

_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"
_TESTS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq}
_SPELLINGS = {"≥": ">=", "at least": ">=", "≤": "<=", "at most": "<=", "above": ">", "below": "<", "==": "="}


class Threshold(NamedTuple):
    relation: str
    bound: float

    def is_met(self, value: float) -> bool:
        return bool(_TESTS[self.relation](value, self.bound))


def threshold(text: str) -> Threshold:
    """As in `>= 0.9`, `below 200 ms` or `at least 95%`. The unit is for the reader."""
    relations = "|".join([*_SPELLINGS, *_TESTS])
    match = re.fullmatch(rf"({relations}) *({_NUMBER}) *[a-z%µ/]*\.?", text.strip().lower())
    if not match:
        fix = 'write a comparison and a number, such as `--threshold ">= 0.9"`'
        raise OnwardError("unreadable-clause", f'the threshold "{text}" cannot be read', fix)
    return Threshold(_SPELLINGS.get(match[1], match[1]), float(match[2].replace(",", "")))


def measured(output: str) -> float | None:
    """The number on the last line. With none or several there, nothing was measured."""
    line = output.strip().rpartition("\n")[2].lower()
    numbers = re.findall(rf"(?<![\w.@]){_NUMBER}", line)
    return float(numbers[0].replace(",", "")) if len(numbers) == 1 else None
