"""The code graph on the source of the installed pip, and its Python definitions against the `ast` module."""

import ast
import shutil
from pathlib import Path

import pip

import onward
from bench.timing import ONWARD, commit_all, measure, report
from onward.base.syntax import definitions


def ast_definitions(node, prefix=""):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield prefix + child.name, child.lineno
            yield from ast_definitions(child, f"{prefix}{child.name}.")
        else:
            yield from ast_definitions(child, prefix)


def agreement(files):
    """How many functions and classes both find, by qualified name and line, and how many either finds."""
    ours, theirs = set(), set()
    for file in files:
        text = file.read_text(encoding="utf-8")
        found = definitions(file.name, text)
        ours |= {(file, each.name, each.line) for each in found if each.kind not in ("variable", "type")}
        theirs |= {(file, *each) for each in ast_definitions(ast.parse(text))}
    return len(ours & theirs), len(ours | theirs)


def run(folder):
    root = folder / "pip-source"
    shutil.copytree(Path(pip.__file__).parent, root / "pip", ignore=shutil.ignore_patterns("__pycache__"))
    onward.init(root)
    commit_all(root)
    files = list(root.rglob("*.py"))
    lines = sum(file.read_bytes().count(b"\n") for file in files)
    both, either = agreement(files)
    print(
        f"pip {pip.__version__}: {len(files)} files, {lines:,} lines; {both:,} of {either:,} definitions agree with ast"
    )
    find, link = [ONWARD, "code", "find", "InstallRequirement"], "pip/_internal/models/link.py"

    def cold(number):
        shutil.rmtree(root / "onward/.cache", ignore_errors=True)
        return find

    def edited(number):
        with open(root / link, "a") as file:
            file.write(f"# {number}\n")
        return find

    report("build", measure(cold, root, runs=3), 190)
    report("find", measure(find, root), 8)
    report("callers", measure([ONWARD, "code", "callers", "canonicalize_name"], root), 8)
    report("impact of a file", measure([ONWARD, "code", "impact", link], root), 8)
    report("map", measure([ONWARD, "code", "map"], root), 8)
    report("find after an edit", measure(edited, root))
    report("impact of the diff", measure([ONWARD, "code", "impact"], root))
