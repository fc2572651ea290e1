"""Call a function in the environment of lava-dl. Its input and output travel as plain data."""

import runpy
import signal
import tempfile
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from ..child import Child
from ..errors import MissingExtraError
from ..storage import State, load_state, save_state
from . import BUILD_COMMAND, FOLDER_VARIABLE, environment_folder, interpreter


def require_environment() -> None:
    """Raise, with the command that builds it, unless the environment is there."""
    if not interpreter().exists():
        raise _missing("lava-dl is not installed")


def call(
    module: str | Path, function: str, /, timeout: float | None = None, **arguments: Any
) -> State:
    """``function(**arguments)`` of ``module``, which is a dotted name or the path of a file.

    The arguments, and the dict that the function returns, hold JSON values and NumPy arrays. The
    module can import this neurohdc, as far as it needs only the environment's packages. Nothing
    is printed, and no process outlives the call. A `BackendError` has the log's end as ``output``.
    """
    require_environment()
    target = {"module": str(module), "is_file": isinstance(module, Path), "function": function}

    def prepare(folder: Path) -> None:
        save_state(folder / "request", "call", 1, target | {"arguments": arguments})

    with tempfile.TemporaryFile() as log:
        child = Child("lava-dl", log, lambda: timeout)
        with child.running(_answer, prepare, interpreter()) as folder:
            child.line()
            outcome = load_state(folder / "answer", "call", 1, dict)
    if "missing" in outcome:
        raise _missing(f"{outcome['missing']} is not installed")
    return outcome["result"]


def _answer(folder: Path, stream: IO[bytes]) -> None:
    """What the child does. Its folder goes when it ends, so it waits for the caller to hang up."""
    request = load_state(folder / "request", "call", 1, dict)
    module = request["module"]
    try:
        names = runpy.run_path(module) if request["is_file"] else vars(import_module(module))
        outcome = {"result": names[request["function"]](**request["arguments"])}
    except ModuleNotFoundError as error:
        outcome = {"missing": error.name}
    save_state(folder / "answer", "call", 1, outcome)
    stream.write(b"\n")
    stream.flush()
    while True:
        signal.pause()


def _missing(problem: str) -> MissingExtraError:
    return MissingExtraError(
        f"{problem} in {environment_folder()}; build that environment with: {BUILD_COMMAND} "
        f"(or set {FOLDER_VARIABLE} to one that has it)"
    )
