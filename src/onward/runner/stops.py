"""Every way in which a run ends. The exit codes are Tabilet's."""

from __future__ import annotations

from onward.base.errors import OnwardError

EXIT_CODES = {
    "finished": 0,
    "failed": 1,
    "bad-config": 2,
    "blocked": 3,
    "dirty": 4,
    "task-limit": 7,
    "history-changed": 9,
    "no-instructions": 10,
    "bad-bank": 11,
    "not-a-repository": 12,
    "no-commit": 13,
    "no-sandbox": 14,
    "several-in-progress": 15,
    "limit": 16,
    "paused": 17,
    "approval-stale": 18,
    "locked": 19,
    "api-error": 20,
    "unreachable": 21,
    "malformed": 22,
    "refusal": 23,
    "closure-failed": 24,
    "uncertain": 25,
    "lock-unusable": 26,
    "filter": 27,
    "turn-limit": 30,
    "history-limit": 31,
    "interrupted": 130,
}
RESUME = "`onward run --resume`"


class Stop(OnwardError):
    """Ends the run. What was done so far stays, and so does the receipt."""

    def __init__(self, code: str, message: str, fix: str) -> None:
        super().__init__(code, message, fix)
        self.exit_code = EXIT_CODES[code]


def awaiting_sign_off(subject: str, error: OnwardError) -> Stop:
    return Stop("paused", error.message, f"look at the work, run `onward approve {subject}`, then {RESUME}")


def as_stop(error: OnwardError) -> Stop:
    """Any refusal, with the exit code that it has in a run."""
    if isinstance(error, Stop):
        return error
    if error.code in ("usage", "bad-config", "no-folder", "ambiguous-task") or "unknown-" in error.code:
        return Stop("bad-config", error.message, error.fix)
    in_bank = error.code in ("no-bank", "two-banks", "newer-format")
    return Stop("bad-bank" if in_bank else "failed", error.message, error.fix)
