"""Times as Onward records them: ISO 8601, UTC."""

import time


def now() -> str:
    return stamp(time.time())


def stamp(seconds: float) -> str:
    """A time since the epoch, in the form that sorts and compares as text."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def today() -> str:
    return now()[:10]
