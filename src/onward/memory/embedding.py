"""Whether search by meaning can run here, found out without loading any of it."""

import os
from collections.abc import Callable

from onward.base.userdirs import user_data

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
TOKENIZER, WEIGHTS = "tokenizer.json", "model.onnx"
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub", "numpy")

Progress = Callable[[int, int], None]  # passages embedded so far, and in all


def model_file(name: str) -> str:
    return user_data("embedding", name)


def is_installed() -> bool:
    from importlib.util import find_spec

    return all(map(find_spec, _LIBRARIES))


def is_ready() -> bool:
    return os.path.isfile(model_file(WEIGHTS)) and is_installed()
