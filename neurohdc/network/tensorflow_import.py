"""The one place where TensorFlow, Keras and NengoDL are imported."""

import logging
import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np

from ..errors import MissingExtraError, require

_LAST_WITH_KERAS_2 = (2, 15)
_LAST_FOR_NENGO_DL = (2, 11)


def check_tensorflow(tensorflow: Any, newest: tuple[int, int], user: str) -> None:
    if tuple(map(int, tensorflow.__version__.split(".")[:2])) > newest:
        raise MissingExtraError(
            f"TensorFlow {tensorflow.__version__} is too new for {user}; with Python 3.10, in the "
            'neurohdc checkout, run: pip install ".[nengo-dl]", which brings TensorFlow 2.11'
        )


@cache
def import_tensorflow() -> Any:
    """The module, without its start-up messages. Keras is its attribute ``keras``."""
    require("tensorflow", "nengo-dl")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow

    check_tensorflow(tensorflow, _LAST_WITH_KERAS_2, "training with Keras")
    tensorflow.get_logger().setLevel(logging.ERROR)
    return tensorflow


@cache
def import_nengo_dl() -> Any:
    """The module, without TensorFlow's messages."""
    require("nengo_dl", "nengo-dl")
    check_tensorflow(import_tensorflow(), _LAST_FOR_NENGO_DL, "NengoDL")
    no_gpu = not import_tensorflow().config.list_physical_devices("GPU")
    # NengoDL asks a second Python whether there is a GPU, with TensorFlow's warnings turned back
    # on. That takes seconds and fills the terminal, so it is handed the answer.
    with patch.dict(os.environ), patch("subprocess.call", return_value=int(no_gpu)):
        import nengo_dl
    return nengo_dl


@contextmanager
def seeded_tensorflow(rng: np.random.Generator) -> Iterator[Any]:
    """Yield TensorFlow, with initial weights, dropout and shuffling all decided by ``rng``.

    Keras seeds through Python's and NumPy's global generators, which are restored afterwards.
    """
    tensorflow = import_tensorflow()
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    tensorflow.keras.utils.set_random_seed(int(rng.integers(2**31)))
    try:
        yield tensorflow
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
