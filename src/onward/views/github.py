"""Workflow commands, which GitHub Actions reads from a step's output."""

import re


def without_commands(text: str) -> str:
    """`text` as GitHub's runner will only print it: titles and a check's output could pass for commands."""
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", text).replace("##[", "## [")


def annotation(level: str, path: str, line: int, title: str, message: str) -> str:
    def escaped(text: str, special: str) -> str:
        return "".join(f"%{ord(letter):02X}" if letter in special else letter for letter in text)

    path, title = (escaped(text, "%\r\n:,") for text in (path, title))
    message = escaped(message, "%\r\n")
    return f"::{level} file={path},line={line},title={title}::{message}"
