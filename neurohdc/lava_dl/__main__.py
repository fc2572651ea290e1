"""Build the environment of lava-dl, or bring it up to date. uv is used if it is on the PATH."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from . import BUILD_COMMAND, FOLDER_VARIABLE, environment_folder, interpreter

_PYTHON = "python3.10"


def build_steps() -> list[list[str | Path]]:
    folder, python = environment_folder(), interpreter()
    requirements = Path(__file__).with_name("requirements.txt")
    base = sys.executable if sys.version_info[:2] == (3, 10) else _PYTHON
    create: list[str | Path]
    install: list[str | Path]
    if shutil.which("uv"):
        # Seeded with pip, so that the environment can later be updated without uv.
        create = ["uv", "venv", "--no-project", "--seed", "--python", base, folder]
        install = ["uv", "pip", "install", "--python", python, "-r", requirements]
    else:
        create = [base, "-m", "venv", folder]
        install = [python, "-m", "pip", "install", "--no-compile", "-r", requirements]
    return [install] if python.exists() else [create, install]


def main() -> None:
    folder = environment_folder()
    where = f"It goes to {folder}; set {FOLDER_VARIABLE} for another place."
    argparse.ArgumentParser(BUILD_COMMAND, description=__doc__, epilog=where).parse_args()
    if os.name != "posix":
        sys.exit("Error: lava-dl needs Linux or macOS; on Windows, use WSL")
    if not (folder / "pyvenv.cfg").exists() and any(folder.glob("*")):
        sys.exit(f"Error: {folder}: holds other files; set {FOLDER_VARIABLE} to a new folder")
    for step in build_steps():
        if not shutil.which(step[0]):
            sys.exit(f"Error: lava-dl needs Python 3.10, and {step[0]} is not on the PATH")
        if subprocess.run(step).returncode:
            sys.exit(f"Error: {folder}: was not built, for the reason above")
    print(f"lava-dl is ready in {folder}")


if __name__ == "__main__":
    main()
