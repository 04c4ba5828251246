"""Times as Onward records them: ISO 8601, UTC."""

import time


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def today() -> str:
    return now()[:10]
