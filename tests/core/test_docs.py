import re
import runpy

from support import SOURCE

import onward
from onward.project import Project


def test_the_command_reference_is_current():
    generator = runpy.run_path(SOURCE / "docs/generate_commands.py")
    assert generator["page"]() == generator["PAGE"].read_text(encoding="utf-8"), "run `make format`"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = list((SOURCE / "docs").glob("*.md"))
    for page in [*pages, *SOURCE.glob("*.md")]:
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    readme = (SOURCE / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in pages if f"docs/{page.name}" not in readme] == []


def test_the_python_page_names_every_verb_and_each_one_loads(repo):
    page, project = (SOURCE / "docs/python.md").read_text(encoding="utf-8"), onward.open(repo.root)
    verbs = [name for name in vars(Project) if not name.startswith("_")]
    assert [name for name in verbs if f"`{name}`" not in page or not callable(getattr(project, name))] == []
