import re
import subprocess

from support import SOURCE, Repo

from onward.bank.names import TASK_ID
from onward.base.markdown import Document

BREAK = "=== next block ==="


def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path):
    page = Document((SOURCE / "docs/tutorial.md").read_text())
    scripts, shown = [], {}
    for fence in page.fences:
        text = "".join(page.lines[fence.at + 1 : fence.end - 1])
        if fence.tag == "sh":
            scripts.append(text)
        else:
            shown[len(scripts) - 1] = text
    script = "exec 2>&1\n" + f"echo '{BREAK}'\n".join(scripts)
    done = subprocess.run(["bash", "-e", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    printed = re.sub(TASK_ID, "ID", done.stdout).split(BREAK)
    for number, text in shown.items():
        pieces = re.split(r"\.\.\.|\n", re.sub(TASK_ID, "ID", text))
        assert re.search(
            ".*?".join(re.escape(piece) for piece in pieces if piece), printed[number], re.DOTALL
        ), printed[number]
    repo = Repo(tmp_path / "tally")
    assert [task["proof"] for task in repo.json("list", "--all")["tasks"]] == ["proven", "proven"]
    assert repo.json("status")["retired"] == 1 and repo.json("lint")["findings"] == []
    assert repo.git("status", "--porcelain") == ""
