"""The one place where TensorFlow, and with it Keras, is imported."""

import logging
import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from ..errors import require


@cache
def import_tensorflow() -> Any:
    """The module, without its start-up messages. Keras is its attribute ``keras``."""
    require("tensorflow", "nengo-dl")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow

    tensorflow.get_logger().setLevel(logging.ERROR)
    return tensorflow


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
