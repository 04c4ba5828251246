def test_init_points_to_another_tools_files_and_leaves_them_alone(bare):
    for name in ("projectbrief", "activeContext", "progress"):
        bare.write(f"memory-bank/{name}.md", f"# {name}\n\nText.\n")
    before = bare.files()
    assert "`onward import cline memory-bank`" in bare.text("init")
    assert bare.json("status")["bank"] == "onward"
    assert {name: data for name, data in bare.files().items() if name.startswith("memory-bank")} == before
