import pytest

import onward

pytest.importorskip("onnxruntime")


def test_nothing_is_downloaded_until_it_is_asked_for(repo, isolated):
    repo.write("onward/notes/car.md", "The automobile would not start")
    assert "onward recall --embed" in repo.text("recall", "vehicle")
    assert not list(isolated.rglob("*.onnx"))
    with pytest.raises(onward.OnwardError, match="no model"):
        onward.open(repo.root).recall("vehicle", semantic=True)


def test_a_folder_that_holds_no_model_is_refused(repo, isolated):
    repo.write("model/tokenizer.json", "{}")
    assert "model.onnx" in repo.refused("recall", "--embed", "--model", "model")["message"]
    repo.write("model/model.onnx", "nonsense")
    assert repo.refused("recall", "--embed", "--model", "model")["code"] == "bad-model"
    assert not list(isolated.rglob("*.onnx"))


@pytest.mark.outside
def test_finds_by_meaning_and_embeds_only_what_changed(repo):
    def first(*words):
        return [hit["id"] for hit in repo.json("recall", *words)["hits"]][:1]

    repo.write("onward/notes/car.md", "The automobile would not start in the cold")
    repo.write(
        "onward/notes/code.md", "A long account of the billing export, which once ended in E4711 on a Sunday"
    )
    for number in range(20):
        repo.write(f"onward/notes/n{number}.md", f"Error code E47{number}0 means a full disk")
    assert "Embedding 2" in repo.run("recall", "--embed").stderr
    assert first("vehicle engine trouble") == ["car"] and first("vehicle engine trouble", "--keywords") == []
    assert first("E4711") == ["code"]
    assert "meaning" in repo.text("recall", "vehicle", "--explain")
    repo.write("onward/notes/car.md", "Bake the loaf for an hour")
    assert repo.json("recall", "--embed") == {"embedded": 1}
    assert first("bread recipe") == ["car"] and first("vehicle engine trouble") != ["car"]
    repo.write("onward/config.toml", "[recall]\nsemantic = false\n")
    assert first("bread recipe") == []
