"""lava-dl's own Python environment: it pins an old PyTorch and pytest, and takes 5 GB.

Part of the framework.

``python -m neurohdc.lava_dl`` builds it, and `neurohdc.lava_dl.calls.call` runs a function in it.
Building needs only the standard library, so it can start before neurohdc is installed.
"""

import os
from pathlib import Path

FOLDER_VARIABLE = "NEUROHDC_LAVA_DL"
BUILD_COMMAND = f"python -m {__name__}"


def environment_folder() -> Path:
    folder = os.environ.get(FOLDER_VARIABLE) or "~/.cache/neurohdc/lava-dl"
    return Path(folder).expanduser().absolute()


def interpreter() -> Path:
    """The environment's Python. It exists once the environment has been built."""
    return environment_folder() / "bin" / "python"
