"""Search by meaning, with a local embedding model. Only `fetch_model` uses the network."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from onward.base.errors import OnwardError
from onward.memory.catalog import Shelf
from onward.memory.embedding import DEFAULT_MODEL, TOKENIZER, WEIGHTS, Progress, is_installed, model_file
from onward.memory.ranking import Match, Query, fetch

if TYPE_CHECKING:
    from numpy.typing import NDArray

MEANING = 0.8  # the weight of a cosine, beside the words' score as a share of the best
MEANING_OF_NAMES = 0.4  # for a query that the model cannot read
UNRELATED = 0.2  # below this similarity, meaning alone makes no hit
WINDOW_WORDS = 150
_TOKENS = 256
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_BATCH = 32  # passages that are saved together; an interrupted run keeps the batches before


def fetch_model(name: str) -> None:
    """Keep a copy of a model from Hugging Face or a folder, for all of this user's projects."""
    from onward.base.files import write_atomic

    if not is_installed():
        raise OnwardError(
            "no-extra", "search by meaning is not installed", "install '.[semantic]' from a clone of Onward"
        )
    files = {TOKENIZER: _file(name, [TOKENIZER]), WEIGHTS: _file(name, _WEIGHTS)}
    Model(*files.values())  # one that does not work must not replace one that does
    for kept, location in files.items():
        with open(location, "rb") as file:
            write_atomic(model_file(kept), file.read())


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

        weights = weights or model_file(WEIGHTS)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            editable = Tokenizer.from_file(tokenizer or model_file(TOKENIZER))
            editable.padding, editable.truncation = None, Truncation(max_length=_TOKENS)
            self._tokenizer = editable.compile()
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # both libraries raise plain Exceptions
            fix = f"run `onward recall --embed --model {DEFAULT_MODEL}`"
            raise OnwardError("bad-model", f"the embedding model cannot be loaded: {error}", fix) from None
        self._inputs = [each.name for each in self._session.get_inputs()]
        self.size = len(self.embed("size"))
        self.stamp = f"{os.path.getsize(weights)}-{os.path.getmtime(weights)}"

    def embed(self, text: str) -> NDArray[Any]:
        """One text at a time: a quantised model's results depend on what else is in the batch."""
        import numpy

        tokens = self._tokenizer.encode(text[: _TOKENS * 20].encode(errors="replace").decode())
        given = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        inputs = {name: numpy.array([given[name]], dtype=numpy.int64) for name in self._inputs}
        mean: NDArray[Any] = self._session.run(None, inputs)[0][0].mean(axis=0)
        mean /= max(float(numpy.linalg.norm(mean)), 1e-9)
        return mean


class Meanings:
    """The vectors of the passages that meet `where`. Making one embeds those that are new."""

    def __init__(self, shelves: Sequence[Shelf], where: str = "1", progress: Progress | None = None) -> None:
        import numpy

        self.model = Model()
        self.embedded = self._catch_up(shelves, where, progress)
        sql = f"SELECT id, data FROM vectors JOIN passages USING (id) WHERE model = ? AND ({where})"
        rows = [
            (shelf, passage, data)
            for shelf in shelves
            for passage, data in shelf.query(sql, self.model.stamp)
        ]
        self._places = [(shelf, passage) for shelf, passage, _ in rows]
        size = self.model.size
        self._windows = (
            numpy.frombuffer(b"".join(row[2] for row in rows), numpy.float16).astype("f").reshape(-1, size)
        )
        self._starts = numpy.cumsum([0, *(len(data) // 2 // size for *_, data in rows)])[:-1]
        if rows:
            self._norms = numpy.linalg.norm(numpy.add.reduceat(self._windows, self._starts), axis=1)

    def similarities(self, text: str) -> NDArray[Any]:
        """Each passage's likeness to `text`: the mean of its best window's and the whole passage's."""
        import numpy

        windows = self._windows @ self.model.embed(text)
        best: NDArray[Any] = numpy.maximum.reduceat(windows, self._starts)
        best += numpy.add.reduceat(windows, self._starts) / self._norms
        best /= 2
        return best

    def fuse(self, query: Query, matches: list[Match], depth: int) -> list[Match]:
        """The matches and the passages closest in meaning, with the two scores brought to one scale."""
        if not self._places:
            return matches
        likeness = self.similarities(query.text)
        nearest = [at for at in (-likeness).argsort()[:depth] if likeness[at] >= UNRELATED]
        wanted: dict[Shelf, set[int]] = {}
        for shelf, passage in {self._places[at] for at in nearest} - {
            (each.shelf, each.id) for each in matches
        }:
            wanted.setdefault(shelf, set()).add(passage)
        for shelf, ids in wanted.items():
            matches += fetch(shelf, query, sorted(ids))
        alike = dict(zip(self._places, likeness.tolist(), strict=True))
        most_words = max((match.score for match in matches), default=0) or 1
        share = MEANING if _is_prose(query.text) else MEANING_OF_NAMES
        for match in matches:
            match.scores = {name: (1 - share) * score / most_words for name, score in match.scores.items()}
            match.scores["meaning"] = share * max(alike.get((match.shelf, match.id), 0), 0)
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


def _is_prose(text: str) -> bool:
    """False for a query that is mostly identifiers, IDs, versions, or in another script."""
    words = [word.strip("\"'`.,:;?!()") for word in text.split()]
    plain = sum(
        word.isascii() and word.isalpha() and (word[1:].islower() or word.isupper()) for word in words
    )
    return plain * 2 > len(words)


def _windows(title: str, text: str) -> list[str]:
    """Even stretches that the model can read whole."""
    text = " ".join(text.split())
    words = (text if title.removesuffix("…") in text else f"{title}. {text}").split()
    count = -(-len(words) // WINDOW_WORDS) or 1
    return [" ".join(words[len(words) * at // count : len(words) * (at + 1) // count]) for at in range(count)]
