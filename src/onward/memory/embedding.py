"""Whether search by meaning can run here, found out without loading any of it."""

import os
from importlib.machinery import PathFinder

from onward.base.userdirs import user_data

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
TOKENIZER, WEIGHTS = "tokenizer.json", "model.onnx"
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub", "numpy")


def model_file(name: str) -> str:
    return user_data("embedding", name)


def is_installed() -> bool:
    return all(map(PathFinder.find_spec, _LIBRARIES))


def is_ready() -> bool:
    return os.path.isfile(model_file(WEIGHTS)) and is_installed()
