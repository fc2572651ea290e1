"""The script that answers a `call`, under the environment's Python."""

import os
import runpy
import shutil
import signal
import sys
import threading
import traceback
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path


def _import_neurohdc() -> None:
    """Putting its parent on the path would also expose the packages of the caller's Python."""
    spec = spec_from_file_location("neurohdc", Path(__file__).parents[1] / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])


def _end_with_the_caller(folder: Path) -> None:
    os.read(0, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


def main(request: str, answer: str) -> None:
    threading.Thread(target=_end_with_the_caller, args=[Path(request).parent], daemon=True).start()
    _import_neurohdc()
    storage = import_module("neurohdc.storage")
    try:
        call = storage.load_state(request, "call", 1, dict)
        module = call["module"]
        names = runpy.run_path(module) if call["is_file"] else vars(import_module(module))
        result = names[call["function"]](**call["arguments"])
        storage.save_state(answer, "call", 1, {"result": result})
    except ModuleNotFoundError as error:
        storage.save_state(answer, "call", 1, {"missing": error.name})
    except Exception as error:
        traceback.print_exc()
        reason = " ".join(f"{type(error).__name__}: {error}".split())
        storage.save_state(answer, "call", 1, {"error": reason})
    sys.stdout.flush()
    os._exit(0)  # after a failure, Lava's own clean-up waits for ever


if __name__ == "__main__":
    main(*sys.argv[1:])
