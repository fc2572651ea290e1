"""Any network as an argument, the options of its import, and its input."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...errors import GraphError, InputError
from .common import FILE, bundle_options

if TYPE_CHECKING:
    from ...exchange.importing import Imported
    from ...graph import Spikes
    from .data import Data

_KINDS = "A model, a saved estimator, a graph file, a NIR file or a NetX file."
_NPY, _ZIP = b"\x93NUMPY", b"PK\x03\x04"
_FLAGS = {"input_message_bits": "graded-input"}


@dataclass(frozen=True)
class Network:
    """A path from the command line, options for `import_graph`, and the notes of its import."""

    path: Path
    options: dict[str, Any]
    notes: list[str] = field(default_factory=list)

    @cached_property
    def source(self) -> Any:
        """The model over trips that the file holds, or else its path."""
        from ...exchange.sources import stored_format

        if stored_format(self.path) != "model":
            return self.path
        from ...models.trip_model import TripModel

        return TripModel.load(self.path, spiking=True)

    def load(self, target: str | None, inputs: Any = None) -> "Imported":
        """Print the notes too, on standard error."""
        from ...exchange.importing import UnknownOptionError, import_network

        options = dict(self.options)
        if "sample" in options:
            options["sample"] = read_arrays(options["sample"])
        try:
            imported = import_network(self.source, inputs, target=target, **options)
        except UnknownOptionError as error:
            flag = _FLAGS.get(error.option, error.option.replace("_", "-"))
            raise InputError(f"{self.path}: is {error.kind}, which takes no --{flag}") from error
        self._note(*imported.notes)
        return imported

    def spikes(
        self, imported: "Imported", arrays: Any, path: Path
    ) -> tuple["Spikes", tuple[int, ...]]:
        """`input_spikes` of what `read_arrays` found at ``path``."""
        from ...graph.spikes import input_spikes

        names = {each.name for each in imported.graph.inputs}
        if isinstance(arrays, dict) and names and names < arrays.keys():
            self._note(
                f"{path}: the network has no input for {', '.join(sorted(arrays.keys() - names))}."
            )
            arrays = {name: arrays[name] for name in names}
        with blaming(path):
            spikes, leading = input_spikes(imported.encode(arrays), imported.graph)
            if not spikes.steps:
                raise InputError("has no steps")
        return spikes, leading

    def _note(self, *notes: str) -> None:
        self.notes.extend(notes)
        for note in notes:
            click.echo(f"Note: {note}", err=True)

    def with_input(
        self, data: "Data", target: str | None, most: int | None = None
    ) -> tuple["Imported", "Spikes", float]:
        """The network, the input of its first ``most`` decisions, and the seconds that it covers.

        DATA is an array of spikes, or else what a model or an estimator reads. A step of an array
        or of an estimator's case counts as a second.
        """
        import numpy as np

        first = data.paths[0]
        arrays = read_arrays(first) if _holds_arrays(first) else None
        if arrays is not None and (len(data.paths) > 1 or data.options):
            raise InputError(f"{first}: an array is read alone, without the options of tables")
        imported = self.load(target, arrays)
        graph, network = imported.graph, imported.network
        is_model = self.source is not self.path
        if arrays is not None and (is_model or not _are_cases(arrays, imported)):
            spikes, leading = self.spikes(imported, arrays, first)
            if most and len(leading) > 1:
                spikes = spikes.cut(0, most * leading[1])
            return imported, spikes, float(spikes.steps)
        if network is None:
            if not first.exists():
                raise InputError(f"{first}: cannot be read (No such file or directory)")
            raise InputError(
                f"{first}: is no .npy file, and {self.path.name} takes only input spikes, shaped "
                f"(steps, {', '.join(map(str, graph.inputs[0].shape if graph.inputs else [0]))})"
            )
        if not is_model:
            trips = data.read(keep_repeats=True) if arrays is None else []
            cases: Any = [np.array(list(trip.channels.values())) for trip in trips] or arrays
            with blaming(first):
                spikes, _ = network.encode(cases[:most])
            return imported, spikes, float(sum(case.shape[1] for case in cases[:most]))
        framing = self.source.framing
        windows = framing.cut(data.read()).windows[:most].trimmed()
        spikes, spans = network.encode(windows)
        if most:
            return imported, spikes.cut(0, spans.max()), int(windows.spans.max()) / framing.rate
        return imported, spikes, len(windows.samples) / framing.rate


def _are_cases(arrays: Any, imported: "Imported") -> bool:
    """Whether it is shaped (cases, channels, time) for an estimator, and is not its spikes."""
    if imported.network is None or getattr(arrays, "ndim", 0) != 3:
        return False
    return arrays.shape[2] != imported.graph.n_inputs or not (arrays == (arrays != 0)).all()


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name the file in an error about its content."""
    try:
        yield
    except (GraphError, InputError) as error:
        raise type(error)(f"{path}: {error}") from error


def _holds_arrays(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(len(_NPY))
    return start == _NPY or path.suffix.lower() in (".npy", ".npz")


def read_arrays(path: Path) -> Any:
    """The array of a .npy file or of an .npz file with one, or else an .npz file's by name."""
    import numpy as np

    from ...storage import MAX_STORED_BYTES

    try:
        with path.open("rb") as file:
            start = file.read(len(_NPY))
        if start == _NPY:
            return np.load(path, mmap_mode="r", allow_pickle=False)
        if not start.startswith(_ZIP):
            raise ValueError("numpy.save writes such a file")
        with np.load(path, allow_pickle=False) as archive:
            if sum(member.file_size for member in archive.zip.infolist()) > MAX_STORED_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_STORED_BYTES >> 20} MiB")
            arrays = dict(archive)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error})") from error
    except Exception as error:
        raise InputError(f"{path}: is no .npy or .npz file of numbers ({error})") from error
    return next(iter(arrays.values())) if len(arrays) == 1 else arrays


def _shape(context: click.Context, parameter: click.Parameter, text: str | None) -> Any:
    try:
        return text and tuple(map(int, text.lower().replace("x", ",").split(",")))
    except ValueError as error:
        raise click.BadParameter(f"{text!r} is not whole numbers, as in 200,66,3") from error


def _network(model_path: Path, graded_input: bool, **options: Any) -> Network:
    options["input_message_bits"] = 24 if graded_input else None
    given = {name: x for name, x in options.items() if x is not None and x is not False}
    return Network(model_path, given)


_IMPORT_OPTIONS = (
    click.option(
        "--dt", type=float, metavar="SECONDS", help="NIR: the time step, if the file has none."
    ),
    click.option(
        "--reset",
        type=click.Choice(["zero", "subtract", "subtract-next"]),
        help="NIR: what a spike does to the voltage.  [default: zero]",
    ),
    click.option(
        "--sample",
        type=FILE,
        help="NIR: typical input, from which scales are chosen.  [default: the input, if any]",
    ),
    click.option("--weight-bits", type=int, metavar="N", help="NIR: the bits of a weight."),
    click.option("--reset-interval", type=int, metavar="STEPS", help="NetX: reset this often."),
    click.option("--reset-offset", type=int, metavar="STEP", help="NetX: the first reset."),
    click.option(
        "--spike-exp", type=int, metavar="BITS", help="NetX: of sigma-delta spikes.  [default: 6]"
    ),
    click.option(
        "--input-shape", callback=_shape, metavar="W,H,C", help="NetX: if the file has none."
    ),
    click.option("--skip-layers", type=int, metavar="N", help="NetX: leave out the first N."),
    click.option("--num-layers", type=int, metavar="N", help="NetX: stop after the first N."),
    click.option("--graded-input", is_flag=True, help="NetX: input spikes carry whole numbers."),
    click.option("--channels-first", is_flag=True, help="NetX: images are C,H,W as in PyTorch."),
)

network_option = bundle_options(
    "network",
    _network,
    click.option("--model", "model_path", type=FILE, required=True, help=_KINDS),
    *_IMPORT_OPTIONS,
)
network_argument = bundle_options(
    "network",
    _network,
    click.argument("model_path", type=FILE, metavar="NETWORK"),
    *_IMPORT_OPTIONS,
)
