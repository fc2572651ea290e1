"""numba's decorators, for kernels that must also run where the install and the home are read-only.

numba keeps compiled code beside the source, or else under the home folder. With neither, it is
kept in a temporary folder that only this user can write to, since numba unpickles what it finds
there. Without that too, the kernels are compiled in each run.
"""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba


def _with_any_cache(decorator: Callable[..., Any], /, **options: Any) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        with suppress(RuntimeError):  # numba found no place for its cache
            return decorator(**options)(function)
        usual = numba.config.CACHE_DIR
        try:
            numba.config.CACHE_DIR = _private_folder()
            return decorator(**options)(function)
        except (OSError, RuntimeError):
            return decorator(**options | {"cache": False})(function)
        finally:
            numba.config.CACHE_DIR = usual

    return decorate


def _private_folder() -> str:
    if not hasattr(os, "getuid"):
        raise PermissionError("the owner of a folder cannot be checked on this system")
    folder = Path(tempfile.gettempdir(), f"neurohdc-kernels-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private")
    return str(folder)


njit = partial(_with_any_cache, numba.njit)
vectorize = partial(_with_any_cache, numba.vectorize)
