"""Call a function in the environment of lava-dl. Its input and output travel as plain data."""

import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import BackendError, MissingExtraError
from ..storage import State, load_state, save_state
from . import BUILD_COMMAND, FOLDER_VARIABLE, environment_folder, interpreter

_LOG_TAIL = 20_000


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
    with tempfile.TemporaryDirectory(prefix="neurohdc-") as folder:
        request, answer, log = (Path(folder, name) for name in ("request", "answer", "log"))
        target = {"module": str(module), "is_file": isinstance(module, Path), "function": function}
        save_state(request, "call", 1, target | {"arguments": arguments})
        program = [interpreter(), "-I", Path(__file__).with_name("child.py"), request, answer]
        try:
            with log.open("wb") as output:
                _run_to_its_end(program, output, timeout)
        except subprocess.TimeoutExpired:
            outcome: State = {"error": f"no answer within {timeout:g} s"}
        else:
            ended_early = {"error": "its process ended early"}
            outcome = load_state(answer, "call", 1, dict) if answer.exists() else ended_early
        if "result" in outcome:
            return outcome["result"]
        if "missing" in outcome:
            raise _missing(f"{outcome['missing']} is not installed")
        error = BackendError(f"lava-dl failed: {outcome['error']}")
        error.output = log.read_text(errors="replace")[-_LOG_TAIL:]  # type: ignore[attr-defined]
        raise error


def _run_to_its_end(program: list[Any], output: Any, timeout: float | None) -> None:
    # The child watches its standard input, and so ends even if this process is killed.
    with subprocess.Popen(
        program, stdin=subprocess.PIPE, stdout=output, stderr=output, start_new_session=True
    ) as child:
        try:
            child.wait(timeout)
        finally:
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)


def _missing(problem: str) -> MissingExtraError:
    return MissingExtraError(
        f"{problem} in {environment_folder()}; build that environment with: {BUILD_COMMAND} "
        f"(or set {FOLDER_VARIABLE} to one that has it)"
    )
