import json
import os
import pty
import random
import shutil
import stat
import subprocess
import tomllib

import pytest
import yaml
from support import ONWARD, SOURCE

import onward
from onward.hosts import jsonc, kit, wiring
from onward.hosts import setup as setting_up
from onward.project.founding import BLOCK_END, BLOCK_START, template

IN_PROJECT = [word for host in wiring.HOSTS if host != "dsh" for word in ("--host", host)]
SECRET = "sk-" + "a1b2c3d4" * 4
MINE = {
    ".claude/settings.json": "\ufeff{\r\n\t// mine\r\n\t"
    f'"env": {{"KEY": "{SECRET}"}},\r\n\t'
    '"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]} /* last */\r\n}',
    ".gemini/settings.json": '{\n    "ui": {"theme": "ünï"}, // why\n    "mcpServers": {},\n}\n',
    ".codex/config.toml": '# mine\r\nmodel = "x"  # fast\r\n\r\n[mcp_servers.other]\r\ncommand = "other"\r\n',
    ".cursor/hooks.json": "",
    "opencode.jsonc": '{"mcp":{"other":{"type":"remote"}}}',
    "CLAUDE.md": "# Mine\r\nNo final line end",
    "AGENTS.md": "# Ours\n",
}


def folders(root):
    return sorted(
        path for path in root.rglob("*") if path.is_dir() and not {".git", ".cache"} & set(path.parts)
    )


@pytest.fixture
def used(repo):
    for path, text in MINE.items():
        repo.write(path, text)
    (repo.root / ".agents").mkdir()
    (repo.root / ".gemini/settings.json").chmod(0o640)
    return repo


def test_setup_merges_changes_nothing_twice_and_restores_exactly(used, isolated):
    before, made = used.files(), folders(used.root)
    planned = used.text("setup", "plan", *IN_PROJECT)
    assert "onward hook claude" in planned and SECRET not in planned
    assert used.refused("setup", "apply", *IN_PROJECT)["code"] == "not-confirmed"
    assert used.files() == before

    used.json("setup", "apply", *IN_PROJECT, "--yes")
    after = used.files()
    claude = used.read(".claude/settings.json")
    assert "// mine" in claude and "/* last */" in claude and "\n" not in claude.replace("\r\n", "")
    assert [len(group["hooks"]) for group in jsonc.get(claude, ["hooks", "Stop"])] == [1, 1]
    assert "permissions" not in claude and "trust" not in used.read(".gemini/settings.json")
    assert used.read(".codex/config.toml").startswith(MINE[".codex/config.toml"])
    assert tomllib.loads(used.read(".codex/config.toml"))["mcp_servers"]["onward"] == wiring.SERVER
    assert set(jsonc.get(used.read("opencode.jsonc"), ["mcp"])) == {"other", "onward"}
    assert used.read("GEMINI.md") == "@AGENTS.md\n" and used.read("CLAUDE.md").endswith("\r\n@AGENTS.md")
    assert {".claude/skills/onward-next/SKILL.md", ".agents/skills/onward-next/SKILL.md"} <= after.keys()
    for local in (used.root, isolated, os.path.dirname(ONWARD)):
        assert not any(os.fsencode(local) in text for text in after.values())
    (ledger,) = (
        path for path in isolated.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()
    )
    assert stat.S_IMODE(ledger.stat().st_mode) == 0o600

    assert used.json("setup", "apply", *IN_PROJECT, "--yes")["changes"] == [] and used.files() == after
    used.json("setup", "restore", "--yes")
    assert (used.files(), folders(used.root)) == (before, made) and not ledger.exists()
    assert stat.S_IMODE((used.root / ".gemini/settings.json").stat().st_mode) == 0o640


def test_restore_keeps_later_edits_even_across_another_apply(used):
    used.json("setup", "apply", *IN_PROJECT, "--yes")
    used.replace(".claude/settings.json", "// mine", '// mine\r\n\t"model": "opus",')
    used.replace(".claude/settings.json", '"timeout": 3\r', '"timeout": 2\r')
    used.json("setup", "apply", *IN_PROJECT, "--yes")
    edits = {
        ".gemini/settings.json": ("ünï", "dark"),
        ".codex/config.toml": ("fast", "slow"),
        "CLAUDE.md": ("Mine", "Me"),
    }
    edits["AGENTS.md"] = ("Ours", "Us")
    for path, (old, new) in edits.items():
        used.replace(path, old, new)
    used.write(".mcp.json", jsonc.put(used.read(".mcp.json"), ["mcpServers", "db"], {"command": "db"}))
    used.write(
        ".cursor/hooks.json",
        jsonc.put(used.read(".cursor/hooks.json"), ["hooks", "stop", 1], {"command": "x"}),
    )
    used.write(".claude/skills/mine/SKILL.md", "mine")

    used.json("setup", "restore", "--yes")
    for path, (old, new) in edits.items():
        assert used.read(path).split() == MINE[path].replace(old, new).split() or path.endswith(".json")
    assert jsonc.get(used.read(".gemini/settings.json")) == {"ui": {"theme": "dark"}, "mcpServers": {}}
    assert jsonc.get(used.read(".claude/settings.json")) == jsonc.get(MINE[".claude/settings.json"]) | {
        "model": "opus"
    }
    assert json.loads(used.read(".mcp.json")) == {"mcpServers": {"db": {"command": "db"}}}
    assert json.loads(used.read(".cursor/hooks.json")) == {
        "version": 1,
        "hooks": {"stop": [{"command": "x"}]},
    }
    assert os.listdir(used.root / ".claude/skills") == ["mine"]


def test_restore_keeps_comments_beside_its_entries(used):
    used.json("setup", "--host", "codex", "--host", "gemini", "--yes")
    later = '\r\n# [mcp_servers.paused]\r\n# command = "old"\r\n[mcp_servers.db]\r\ncommand = "db"\r\n'
    used.write(".codex/config.toml", used.read(".codex/config.toml") + later)
    used.replace(".gemini/settings.json", '"hooks": {', '"hooks": {\n// "Paused": [],')
    used.json("setup", "restore", "--yes")
    assert used.read(".codex/config.toml") == MINE[".codex/config.toml"] + later
    left = used.read(".gemini/settings.json")
    assert '// "Paused": [],' in left and "onward" not in left


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (".codex/hooks.json", '"onward hook', '"./notify.sh; onward hook'),
        (".codex/config.toml", 'command = "sh"', 'command = "bash"\n# [mcp_servers.paused]'),
    ],
)
def test_restore_refuses_an_entry_that_holds_the_users_own_words(repo, path, old, new):
    repo.json("setup", "--host", "codex", "--yes")
    repo.replace(path, old, new)
    before = repo.files()
    assert path in repo.refused("setup", "restore", "--yes")["message"]
    assert repo.files() == before


def test_restore_refuses_an_edited_skill_and_touches_nothing(repo):
    repo.json("setup", "--host", "codex", "--yes")
    repo.replace(".agents/skills/onward-next/SKILL.md", "# Do", "# Now do")
    before = repo.files()
    assert "onward-next/SKILL.md" in repo.refused("setup", "restore", "--yes")["message"]
    assert repo.files() == before


def test_a_setup_that_came_with_a_clone_goes_only_when_its_host_is_named(repo, monkeypatch, tmp_path):
    repo.write(".mcp.json", mine := '{"mcpServers": {"db": {"command": "db"}}}')
    before, made = repo.files(), folders(repo.root)
    repo.json("setup", *IN_PROJECT, "--yes")
    shutil.rmtree(repo.root / ".claude/skills/onward-next")  # what is not committed is this machine's own
    committed = repo.files()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another-machine"))
    repo.json("setup", "--host", "claude", "--yes")
    assert "restore --host claude --host codex" in repo.text("setup", "restore", "--yes")
    assert repo.files() == committed
    repo.json("setup", "restore", "--host", "codex", "--yes")
    assert ".agents/skills/onward-next/SKILL.md" in repo.files() and not (repo.root / ".codex").exists()
    repo.json("setup", "restore", *IN_PROJECT, "--yes")
    assert repo.files().keys() - before.keys() == {"CLAUDE.md", "GEMINI.md", "onward/.gitattributes"}
    assert json.loads(repo.read(".mcp.json")) == json.loads(mine)
    assert (repo.files()["AGENTS.md"], folders(repo.root)) == (before["AGENTS.md"], made)


def test_a_shared_file_stays_until_its_last_host_goes(repo):
    before, setup = repo.files(), setting_up.Setup(onward.open(repo.root))
    setup.apply(["codex"])
    setup.apply(["gemini"])
    setup.restore(["codex"])
    assert ".agents/skills/onward-next/SKILL.md" in repo.files() and not (repo.root / ".codex").exists()
    setup.restore(["gemini"])
    assert repo.files() == before and not (repo.root / ".agents").exists()


@pytest.mark.parametrize("writes", [0, 1, 2, 4])
@pytest.mark.parametrize("is_resumed", [True, False])
def test_an_interrupted_apply_resumes_or_restores(used, monkeypatch, writes, is_resumed):
    before, made = used.files(), folders(used.root)
    setup, replace, left = setting_up.Setup(onward.open(used.root)), os.replace, [None] * writes
    with monkeypatch.context() as patch, pytest.raises(IndexError):
        patch.setattr(os, "replace", lambda *paths: (left.pop(), replace(*paths)))
        setup.apply(["claude", "gemini"])
    if is_resumed:
        setup.apply(["claude", "gemini"])
        assert setup.plan(["claude", "gemini"]) == []
    setup.restore(["claude", "gemini"])
    assert (used.files(), folders(used.root)) == (before, made)


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        (".claude/settings.json", '{\n"a": 1\n"b": 2}', "line 3"),
        (".claude/settings.json", '{"hooks": []}', "Expecting an object"),
        (".claude/settings.json", '{"hooks": {"Stop": {}}}', "Expecting an array"),
        (".claude/settings.json", "[" * 5000, "Expecting a value"),
        (".mcp.json", "{}".encode("utf-16"), "UTF-8"),
        (".codex/config.toml", "model = \n", "line 1"),
        (".codex/config.toml", "mcp_servers = 3\n", "not a table"),
    ],
)
def test_settings_that_cannot_be_read_are_named_and_nothing_changes(repo, path, text, said):
    repo.write(path, text)
    before = repo.files()
    with pytest.raises(onward.OnwardError) as refusal:
        setting_up.Setup(onward.open(repo.root)).apply(["claude", "codex"])
    assert path in refusal.value.message and said in refusal.value.message and repo.files() == before


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { a = { command = "a" } }',
        'mcp_servers.a.command = "a"\nx = 1\n[t]\ny = 2',
        "[mcp_servers]\n[t]\n[mcp_servers.a]",
    ],
)
def test_each_way_to_write_a_toml_table_takes_the_server(repo, text):
    repo.write(".codex/config.toml", text)
    setting_up.Setup(onward.open(repo.root)).apply(["codex"])
    merged = tomllib.loads(repo.read(".codex/config.toml"))
    assert merged["mcp_servers"].pop("onward") == wiring.SERVER and merged == tomllib.loads(text)


def test_links_are_followed_only_within_the_checkout(repo, tmp_path):
    (repo.root / "CLAUDE.md").symlink_to("AGENTS.md")
    repo.json("setup", "--host", "claude", "--yes")
    assert (repo.root / "CLAUDE.md").is_symlink() and "@AGENTS.md" not in repo.read("AGENTS.md")
    for target in (tmp_path / "profile", ".git/config"):
        (repo.root / "GEMINI.md").symlink_to(target)
        assert repo.refused("setup", "--host", "gemini", "--yes")["code"] == "outside-repository"
        (repo.root / "GEMINI.md").unlink()


def test_entries_that_the_user_made_their_own_stay(repo):
    own = {"mcpServers": {"onward": {"command": "uvx", "args": ["onward", "mcp"]}}}
    hook = {"hooks": [{"type": "command", "command": '"/opt/my tools/onward" hook claude'}]}
    repo.write(".mcp.json", json.dumps(own))
    repo.write(".claude/settings.json", json.dumps({"hooks": {"Stop": [hook]}}))
    repo.json("setup", "--host", "claude", "--yes")
    assert json.loads(repo.read(".mcp.json")) == own
    assert json.loads(repo.read(".claude/settings.json"))["hooks"]["Stop"] == [hook]


def test_user_scope_and_dsh_leave_the_project_alone(repo, isolated, tmp_path):
    before, env = repo.files(), {"DSH_HOME": str(tmp_path / "dsh")}
    hosts = ("--host", "claude", "--host", "copilot", "--host", "dsh")
    repo.json("setup", "apply", "--user", *hosts, "--yes", env=env)
    assert repo.files() == before and (tmp_path / "dsh/skills/onward-next/SKILL.md").exists()
    assert "onward hook claude user" in (isolated / ".claude/settings.json").read_text()
    assert "onward mcp" in (isolated / ".copilot/mcp-config.json").read_text()
    repo.json("setup", "restore", "--user", "--yes", env=env)
    assert sorted(os.listdir(isolated)) == [".gitconfig", ".local"] and not (tmp_path / "dsh").exists()


@pytest.mark.parametrize(("typed", "is_made"), [(b"y\n", True), (b"\n", False)])
def test_a_bare_setup_detects_shows_and_asks(repo, typed, is_made):
    repo.write(".cursor/rules/mine.mdc", "")
    keyboard, terminal = pty.openpty()
    child = subprocess.Popen(
        [ONWARD, "setup"], cwd=repo.root, stdin=terminal, stdout=terminal, env=os.environ | {"PATH": ""}
    )
    shown = b""
    while b"[y/N]" not in shown:
        shown += os.read(keyboard, 4096)
    os.write(keyboard, typed)
    assert child.wait(60) == (not is_made)
    os.close(keyboard), os.close(terminal)
    assert b"onward hook cursor" in shown and b"claude" not in shown
    assert (repo.root / ".cursor/hooks.json").exists() == is_made


def test_verify_needs_a_receipt_since_the_last_change(repo):
    def fire():
        event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(repo.root)}
        repo.text("hook", "codex", input=json.dumps(event))

    fire()
    repo.json("setup", "--host", "codex", "--yes")
    silent = repo.run("setup", "verify")
    assert (
        silent.returncode == 1
        and "does not trust this project" in silent.stdout
        and "/hooks" in silent.stdout
    )
    assert "no hook has fired" in repo.text("doctor")
    fire()
    repo.json("setup", "--host", "codex", "--yes")
    assert repo.json("setup", "verify")["ok"] and repo.json("doctor")["ok"]
    repo.replace(".agents/skills/onward-next/SKILL.md", "# Do", "# Once did")
    assert "out of date" in repo.run("setup", "verify").stdout
    assert [each.path for each in kit.stale_copies(str(repo.root))] == [".agents/skills/onward-next/SKILL.md"]
    repo.text("setup", "--host", "codex", "--yes")
    repo.text("setup", "restore", "--yes")
    assert "no coding agent in use here is set up" in repo.run("setup", "verify").stdout


def test_doctor_names_a_missing_bank(bare):
    result = bare.run("doctor")
    assert result.returncode == 1 and result.stdout.count("onward init") == 1


def test_a_teammate_without_onward_sees_no_error():
    def without_onward(command, given):
        done = subprocess.run(
            command, input=given, env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    assert without_onward(["sh", "-c", wiring.hook_command("claude")], "x" * 1_000_000) == ""
    asked = '{"method":"initialize","id":"a"}\n{"method":"notifications/initialized"}\n{"id": 2,"method":"tools/list"}\n'
    replies = without_onward([wiring.SERVER["command"], *wiring.SERVER["args"]], asked).splitlines()
    assert [(reply["id"], reply["result"]["tools"]) for reply in map(json.loads, replies)] == [
        ("a", []),
        (2, []),
    ]


def test_what_is_always_loaded_is_small():
    skills = [text for path, text in kit.skill_files().items() if path.endswith("/SKILL.md")]
    fronts = [yaml.safe_load(text.split("---\n")[1]) for text in skills]
    block = f"{BLOCK_START}\n{template('agents-block.md')}{BLOCK_END}\n".encode()
    assert len(block) <= 1000
    assert len(block) + sum(len(front["description"].encode()) for front in fronts) < 2000


def test_guides_are_listed_and_printed(bare):
    assert "hosts" in bare.text("guide") and bare.text("guide", "Hosts").startswith("# Hooks")
    assert "Did you mean hosts?" in bare.refused("guide", "host")["message"]


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_the_plugin_has_the_hooks_and_server_that_setup_writes(host):
    (entry,) = json.loads((SOURCE / ".claude-plugin/marketplace.json").read_text())["plugins"]
    plugin = SOURCE / entry["source"]
    manifest = json.loads((plugin / f".{host}-plugin/plugin.json").read_text())
    text = None
    for edit in wiring.hooks(host, "", "plugin"):
        text = edit.apply(text)
    assert (plugin / manifest["hooks"]).read_text() == text and manifest["version"] == onward.__version__
    assert json.loads((plugin / manifest["mcpServers"]).read_text()) == {
        "mcpServers": {"onward": wiring.SERVER}
    }


def test_json_edits_change_only_their_own_value():
    chance = random.Random(5)

    def blank():
        return chance.choice(["", " ", "\n  ", "\r\n\t", ' // a "}," b\n', "/* , ] */"])

    def written(depth, opener):
        items = []
        for number in range(chance.randrange(4)):
            scalar = chance.choice(["1.5e3", "true", r'"a\\"', '"//x,}"'])
            value = written(depth + 1, chance.choice("[{")) if depth < 2 and chance.random() < 0.5 else scalar
            items.append(blank() + f'"k{number}"{blank()}:' * (opener == "{") + blank() + value + blank())
        return (
            opener
            + ",".join(items)
            + "," * bool(items and chance.random() < 0.3)
            + blank()
            + {"{": "}", "[": "]"}[opener]
        )

    for _ in range(400):
        text = written(0, "{")
        value, added = jsonc.get(text), jsonc.put(text, ["new", "list", 0], {"a": "é"})
        assert jsonc.get(added) == value | {"new": {"list": [{"a": "é"}]}}
        assert "".join(jsonc.drop(added, ["new"]).split()) == "".join(text.split())
        for key in value:
            assert jsonc.get(jsonc.drop(text, [key])) == {
                name: each for name, each in value.items() if name != key
            }
