def test_init_points_to_another_tools_files_and_leaves_them_alone(bare):
    for name in ("projectbrief", "activeContext", "progress"):
        bare.write(f"memory-bank/{name}.md", f"# {name}\n\nText.\n")
    before = bare.files()
    assert "`onward import cline memory-bank`" in bare.text("init")
    assert bare.json("status")["bank"] == "onward"
    assert {name: data for name, data in bare.files().items() if name.startswith("memory-bank")} == before


def test_init_says_where_earlier_checks_are_listed(repo):
    assert "edit its row" not in repo.text("init", "--check", "pytest")
    assert "edit its row in onward/memory-bank/tech-stack.md" in repo.text("init", "--check", "pytest -q")
