"""Expected failures and findings. Each names its cause and its fix."""

from collections.abc import Iterable
from typing import NamedTuple


class OnwardError(Exception):
    """A refusal. `details` join the error in JSON output."""

    exit_code = 1

    def __init__(self, code: str, message: str, fix: str, **details: object) -> None:
        super().__init__(message)
        self.code, self.message, self.fix, self.details = code, message, fix, details

    def problem(self, path: str, severity: str = "error") -> "Problem":
        """This refusal to read a file, as a finding about that file."""
        return Problem(self.code, path, 1, self.message.removeprefix(f"{path} "), self.fix, severity)


class UsageError(OnwardError):
    exit_code = 2

    def __init__(self, message: str, fix: str) -> None:
        super().__init__("usage", message, fix)


class Problem(NamedTuple):
    """Something in a file that could not be read (`error`) or was not understood (`warning`)."""

    rule: str
    path: str
    line: int
    message: str
    fix: str
    severity: str = "error"

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"

    def refusal(self) -> OnwardError:
        return OnwardError(self.rule, str(self), self.fix)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no choice is close."""
    from difflib import get_close_matches

    close = get_close_matches(word, list(choices), n=1)
    return f" Did you mean {close[0]}?" if close else ""
