"""Settings. Each feature reads its own table and states its defaults where it reads them."""

from __future__ import annotations

from typing import Any

from onward.base.errors import OnwardError, did_you_mean

FORMAT_VERSION = 1
_MAX_NUMBER = 10**12
_MAX_DOTS = 32  # tomllib's time and memory grow with the square of a key's parts
_DEEP_KEY = rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{_MAX_DOTS}}}"""
_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    list: "a list of quoted texts",
    dict: "a table",
}


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError for what is not TOML, or is nested too deeply."""
    import re
    import tomllib

    if deep := re.search(_DEEP_KEY, text):
        line = text.count("\n", 0, deep.start()) + 1
        raise ValueError(f"a key has more than {_MAX_DOTS} parts (at line {line})")
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except RecursionError:
        raise ValueError("lists or tables are nested too deeply") from None


class Settings:
    def __init__(self, path: str, values: dict[str, Any]) -> None:
        self.path, self.values = path, values
        version = values.get("format", FORMAT_VERSION)
        if type(version) is not int:
            raise self.invalid("format must be a whole number")
        if version > FORMAT_VERSION:
            raise OnwardError(
                "newer-format",
                f"{path} has format {version}; this Onward reads up to {FORMAT_VERSION}",
                "upgrade Onward",
            )

    def table(self, name: str, /, **defaults: Any) -> dict[str, Any]:
        """The table `[name]` over its defaults, which also give the allowed keys and their types."""
        # A file with no `format` may be another program's, beside a root-level bank.
        for key in defaults if "format" in self.values else ():
            if key in self.values and not isinstance(self.values[key], dict):
                raise self.invalid(f"{key} belongs below a line [{name}]")
        return self._checked(f"[{name}]", self._entry(name, {}), defaults)

    def tables(self, name: str, /, **defaults: Any) -> list[dict[str, Any]]:
        """Every `[[name]]`, as for `table`."""
        entries = self._entry(name, [])
        if not isinstance(entries, list):
            raise self.invalid(f"write [[{name}]], with two brackets, before each entry")
        return [self._checked(f"[[{name}]]", entry, defaults) for entry in entries]

    def invalid(self, message: str) -> OnwardError:
        return OnwardError("bad-config", f"{self.path}: {message}", f"correct {self.path}")

    def _entry(self, name: str, default: object) -> object:
        for key in self.values.keys() - {name, "check", "checks"}:  # those two are different tables
            if key.lower().rstrip("s") == name.rstrip("s"):
                raise self.invalid(f"{key} is no table's name: write {name}")
        return self.values.get(name, default)

    def _checked(self, name: str, given: object, defaults: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(given, dict):
            raise self.invalid(f"{name} must be a table")
        for key, value in given.items():
            if key not in defaults:
                raise self.invalid(f"{name} has no setting {key}.{did_you_mean(key, defaults)}")
            kind = type(defaults[key])
            fits = type(value) is kind or (kind is float and type(value) is int)
            if not fits or (kind is list and not all(isinstance(item, str) for item in value)):
                raise self.invalid(f"{key} in {name} must be {_KINDS[kind]}")
            if kind in (int, float) and not abs(value) < _MAX_NUMBER:
                raise self.invalid(f"{key} in {name} must be a number below {_MAX_NUMBER:,}")
        return defaults | given
