"""Search by meaning, with a local embedding model. Only `fetch_model` uses the network."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from onward.base.errors import OnwardError
from onward.base.userdirs import user_data
from onward.memory.catalog import Shelf
from onward.memory.ranking import Match, Query, fetch

if TYPE_CHECKING:
    from numpy.typing import NDArray

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MEANING = 0.6  # its share of the fused score; the words have the rest
UNRELATED = 0.2  # below this similarity, meaning alone makes no hit
WINDOW_WORDS = 150
_TOKENS = 256
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_LIBRARIES = ("numpy", "onnxruntime", "tokenizers", "huggingface_hub")
_BATCH = 32  # passages that are saved together; an interrupted run keeps the batches before

Progress = Callable[[int, int], None]  # passages embedded so far, and in all


def is_installed() -> bool:
    return all(map(find_spec, _LIBRARIES))


def has_model() -> bool:
    return os.path.isfile(user_data("embedding", "model.onnx"))


def fetch_model(name: str = DEFAULT_MODEL) -> None:
    """Keep a copy of a model from Hugging Face or a folder, for all of this user's projects."""
    from onward.base.files import write_atomic

    if not is_installed():
        raise OnwardError("no-extra", "search by meaning is not installed", "pip install 'onward[semantic]'")
    files = {"tokenizer.json": _file(name, ["tokenizer.json"]), "model.onnx": _file(name, _WEIGHTS)}
    Model(*files.values()).embed("a model that does not work must not replace one that does")
    for kept, location in files.items():
        with open(location, "rb") as file:
            write_atomic(user_data("embedding", kept), file.read())


def _file(name: str, choices: Sequence[str]) -> str:
    from huggingface_hub import hf_hub_download

    reason = f"it has no {choices[-1]}"
    for choice in choices:
        if os.path.isfile(location := os.path.join(name, choice)):
            return location
        if not os.path.isdir(name):
            try:
                return hf_hub_download(name, choice)
            except Exception as error:  # the client passes on those of its HTTP library too
                reason = str(error).partition("\n")[0]
    fix = "check the network, or name a folder with tokenizer.json and model.onnx: --model FOLDER"
    raise OnwardError("no-model", f"the model {name} could not be fetched: {reason}", fix)


class Model:
    """A sentence encoder in ONNX, with mean pooling."""

    def __init__(self, tokenizer: str = "", weights: str = "") -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        weights = weights or user_data("embedding", "model.onnx")
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            editable = Tokenizer.from_file(tokenizer or user_data("embedding", "tokenizer.json"))
            editable.padding, editable.truncation = None, Truncation(max_length=_TOKENS)
            self._tokenizer = editable.compile()
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # both libraries raise plain Exceptions
            fix = f"run `onward recall --embed --model {DEFAULT_MODEL}`"
            raise OnwardError("bad-model", f"the embedding model cannot be loaded: {error}", fix) from None
        self._inputs = [each.name for each in self._session.get_inputs()]
        self.stamp = f"{os.path.getsize(weights)}-{os.path.getmtime(weights)}"

    def embed(self, text: str) -> NDArray[Any]:
        """One text at a time: a quantised model's results depend on what else is in the batch."""
        import numpy

        tokens = self._tokenizer.encode(text[: _TOKENS * 20].encode(errors="replace").decode())
        given = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        inputs = {name: numpy.array([given[name]], dtype=numpy.int64) for name in self._inputs}
        mean: NDArray[Any] = self._session.run(None, inputs)[0][0].mean(axis=0)
        return mean / max(float(numpy.linalg.norm(mean)), 1e-9)


class Meanings:
    """The vectors of the passages that meet `where`. Making one embeds those that are new."""

    def __init__(self, shelves: Sequence[Shelf], where: str = "1", progress: Progress | None = None) -> None:
        import numpy

        self.model = Model()
        self.embedded = self._catch_up(shelves, where, progress)
        sql = f"SELECT id, data FROM vectors JOIN passages USING (id) WHERE model = ? AND ({where})"
        rows = [(shelf, *row) for shelf in shelves for row in shelf.query(sql, self.model.stamp)]
        self._places = [(shelf, passage) for shelf, passage, _ in rows]
        self._vectors = numpy.frombuffer(b"".join(data for *_, data in rows), numpy.float16).astype(numpy.float32)
        self._starts = numpy.cumsum([0, *(len(data) // 2 for *_, data in rows)])[:-1]

    def similarities(self, text: str) -> NDArray[Any]:
        """Each passage's likeness to `text`, by its best window."""
        import numpy

        asked = self.model.embed(text)
        windows = self._vectors.reshape(-1, len(asked)) @ asked
        best: NDArray[Any] = numpy.maximum.reduceat(windows, self._starts // len(asked))
        return best

    def fuse(self, query: Query, matches: list[Match], depth: int) -> list[Match]:
        """The matches and the passages closest in meaning, with the two scores brought to one scale."""
        if not self._places:
            return matches
        likeness = self.similarities(query.text)
        nearest = [at for at in (-likeness).argsort()[:depth] if likeness[at] >= UNRELATED]
        wanted: dict[Shelf, set[int]] = {}
        for shelf, passage in {self._places[at] for at in nearest} - {(each.shelf, each.id) for each in matches}:
            wanted.setdefault(shelf, set()).add(passage)
        for shelf, ids in wanted.items():
            matches += fetch(shelf, query, "p.id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))
        alike = dict(zip(self._places, likeness.tolist(), strict=True))
        most_words = max((match.score for match in matches), default=0) or 1
        for match in matches:
            match.scores = {name: (1 - MEANING) * score / most_words for name, score in match.scores.items()}
            match.scores["meaning"] = MEANING * max(alike.get((match.shelf, match.id), 0), 0)
        return matches

    def _catch_up(self, shelves: Sequence[Shelf], where: str, progress: Progress | None) -> int:
        import numpy

        sql = f"""SELECT id, title, text FROM passages WHERE ({where})
            AND id NOT IN (SELECT id FROM vectors WHERE model = ?)"""
        waiting = [(shelf, shelf.query(sql, self.model.stamp)) for shelf in shelves]
        done, total = 0, sum(len(rows) for _, rows in waiting)
        for shelf, rows in waiting:
            for start in range(0, len(rows), _BATCH):
                values: list[object] = []
                for passage, title, text in (batch := rows[start : start + _BATCH]):
                    vectors = numpy.array([self.model.embed(window) for window in _windows(title, text)])
                    values += [passage, self.model.stamp, vectors.astype(numpy.float16).tobytes()]
                    if progress:
                        progress(done := done + 1, total)
                shelf.query(f"REPLACE INTO vectors VALUES {', '.join(['(?, ?, ?)'] * len(batch))}", *values)
        return total


def _windows(title: str, text: str) -> list[str]:
    """Even stretches that the model can read whole."""
    text = " ".join(text.split())
    words = (text if title.removesuffix("…") in text else f"{title}. {text}").split()
    count = -(-len(words) // WINDOW_WORDS) or 1
    return [" ".join(words[len(words) * at // count : len(words) * (at + 1) // count]) for at in range(count)]
