"""The parts of ``neurohdc bench speed``. Each gives `Comparison`s that it measured in one run."""

import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...data.trip import Trip
from ...errors import MissingExtraError
from ...models.recipe import Recipe
from .comparison import Comparison, best_seconds
from .encoder import encoder_speed
from .recordings import report_speed, stream_latency
from .simulators import simulator_speed

_TRAINING_PEERS = (Recipe("minirocket"), Recipe("hdc-snn", sensors="paper"))
_BRIEF = {"minirocket": {"n_kernels": 168}, "hdc-snn": {"dim": 64, "hidden": 32, "epochs": 1}}


@dataclass(frozen=True)
class SpeedBench:
    """``read`` gives the labelled trips; ``make_report`` turns a recording into a page.

    A ``quick`` run shrinks all the work. It tests the benchmark, and its figures mean nothing.
    """

    read: Callable[[], Sequence[Trip]]
    make_report: Callable[[Path, Path], object]
    quick: bool = False

    def simulators(self) -> Iterator[Comparison]:
        """Stepping a trained model's graph, without start-up. snnTorch is in floating point."""
        sizes, steps = ((32,), 100) if self.quick else ((128, 512, 4096), 5000)
        return simulator_speed(self.read(), sizes, steps)

    def encoder(self) -> Iterator[Comparison]:
        """The paper's encoder at its size, on random samples. Whole trips overlap by half."""
        result = encoder_speed(64, 16, 1) if self.quick else encoder_speed()
        for inputs, ours in result["windows_per_second"].items():
            for peer in (*result["peers"], *result["missing"]):
                theirs = result["peers"].get(peer, {}).get("windows_per_second")
                yield Comparison(inputs.replace("_", " "), peer, "windows/s", ours, theirs)

    def training(self) -> Iterator[Comparison]:
        """From the files to a model, each kind with its defaults, once imported and compiled."""

        def seconds(recipe: Recipe, repeats: int) -> float:
            return best_seconds(lambda: recipe.train(self.read()), repeats)

        ours = seconds(Recipe(), 3)
        for recipe in _TRAINING_PEERS:
            theirs = None
            with suppress(MissingExtraError):
                theirs = seconds(replace(recipe, params=_BRIEF[recipe.kind]), 1)
                theirs = theirs if self.quick else seconds(recipe, 1)
            yield Comparison("read, train and compile", recipe.kind, "s", ours, theirs)

    def recordings(self) -> Iterator[Comparison]:
        """Synthetic drives. A stream's 99th percentile is set against the LSTM's median."""
        yield from report_speed(self.make_report, *(((0.05,), 1) if self.quick else ()))
        yield stream_latency(1000, 5) if self.quick else stream_latency()

    def start(self) -> Iterator[Comparison]:
        """Whole commands in a new interpreter, with compiled kernels on disk."""

        def seconds(*arguments: str) -> float:
            command = [sys.executable, *arguments]
            return best_seconds(
                lambda: subprocess.run(command, check=True, capture_output=True),
                1 if self.quick else 7,
            )

        ours = seconds("-m", "neurohdc", "--help")
        yield Comparison(
            "neurohdc --help", "import numpy", "s", ours, seconds("-c", "import numpy")
        )
