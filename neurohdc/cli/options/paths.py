"""The one guard of every command's files.

A parameter of type `Output` names what a command writes. Any other path is one of its inputs.
`guarded` compares the two before the command starts.
"""

import copy
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import permutations
from pathlib import Path
from typing import Any

import click

from ...errors import InputError

_EARLIER_RESULT = re.compile(
    rb"(\xef\xbb\xbf)?trip,(source,model,((start,end|seconds),label|driver,role),|driver,start"
    rb",end,dna_0,)|(\xef\xbb\xbf)?driver,trips,passenger_trips,"
    rb'|<!doctype html>\n<html lang="en"><meta|\{\n "|PK\x03\x04.{26}header\.npy',
    re.DOTALL,
)


class Output(click.Path):
    """A file that a command writes."""

    def __init__(self) -> None:
        super().__init__(readable=False, path_type=Path)
        self.name = "file"

    def files(self, path: Path, values: Mapping[str, Any]) -> list[Path]:
        return [path]


class OutputFolder(Output):
    """A folder that gets the files ``names``, in which ``{user}`` stands for that parameter.

    Without ``names``, the command may replace anything in the folder.
    """

    def __init__(self, *names: str) -> None:
        super().__init__()
        self.name, self.names = "directory", names

    def files(self, path: Path, values: Mapping[str, Any]) -> list[Path]:
        return [path / name.format_map(values) for name in self.names]


OUTPUT = Output()


def guarded(command: click.Command) -> click.Command:
    """A copy of ``command`` that first refuses outputs which would fail, or do harm."""
    callback, command = command.callback, copy.copy(command)
    if isinstance(command, click.Group):
        command.commands = {name: guarded(each) for name, each in command.commands.items()}
        return command
    assert callback is not None

    def check_and_call(**values: Any) -> Any:
        inputs, outputs = [], []
        for parameter in command.params:
            value = values.get(parameter.name or "")
            for path in value if isinstance(value, tuple) else [value]:
                if isinstance(path, Path) and isinstance(parameter.type, Output):
                    outputs.append((parameter.type, path))
                elif isinstance(path, Path):
                    inputs.append(path)
        if outputs:
            _check(outputs, inputs, values)
        return callback(**values)

    command.callback = check_and_call
    return command


def _check(
    outputs: list[tuple[Output, Path]], inputs: list[Path], values: Mapping[str, Any]
) -> None:
    from ...storage import check_writable

    files, folders = [], []
    for kind, path in outputs:
        is_folder = isinstance(kind, OutputFolder)
        check_writable(path, is_folder)
        own = kind.files(path, values)
        for file in own:
            check_writable(file)
            _refuse_input(file, inputs)
            if is_folder and file.suffix == ".csv" and not _is_replaceable(file):
                raise InputError(f"{file}: is not an earlier result, so it is not overwritten")
        for each in [] if own else inputs:
            if _real(each).is_relative_to(_real(path)):
                raise InputError(f"{path}: holds the input {each}, so it is not overwritten")
        files += [file for file in own if file.is_file() or not file.exists()]  # not /dev/null
        folders += [path] * is_folder
    pairs = [*permutations(files, 2), *((file, folder) for file in files for folder in folders)]
    for file, other in pairs:
        if _real(other).is_relative_to(_real(file)) or _is_same(file, other):
            raise InputError(f"{file}: two outputs would write the same file; name another")


def _refuse_input(output: Path, inputs: list[Path]) -> None:
    if not _real(output).is_file():
        return
    real = _real(output)  # also sees through a folder that does not exist yet, as in new/../a.csv
    if any(_is_same(real, each) for each in _protected(inputs, _is_replaceable(real))):
        raise InputError(f"{output}: belongs to the input, so it is not overwritten")


def _protected(inputs: list[Path], named_only: bool) -> Iterator[Path]:
    """An earlier result may lie in a folder of data, and be replaced by a rerun."""
    from ...storage import files_under

    for path in inputs:
        yield from [path] if named_only else files_under(path)


def _is_replaceable(path: Path) -> bool:
    """Whether there is no file, or one that begins as our tables, pages and models do."""
    if not path.is_file():
        return True
    with suppress(OSError), path.open("rb") as file:
        return bool(_EARLIER_RESULT.match(file.read(64)))
    return False


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return False
