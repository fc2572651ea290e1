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
from . import networks
from .comparison import Comparison, best_seconds
from .designs import ngram_speed
from .encoder import encoder_speed
from .recordings import report_speed, stream_latency
from .simulators import second_core, simulator_speed

_TRAINING_PEERS = (Recipe("minirocket"), Recipe("hdc-snn", sensors="paper"))
_BRIEF = {"minirocket": {"n_kernels": 168}, "hdc-snn": {"dim": 64, "hidden": 32, "epochs": 1}}


@dataclass(frozen=True)
class SpeedBench:
    """``read`` gives the labelled trips; ``make_report`` turns a recording into a page.

    ``network_files`` are further networks to simulate, in any format that can be imported.
    A ``quick`` run shrinks all the work. It tests the benchmark, and its figures mean nothing.
    """

    read: Callable[[], Sequence[Trip]]
    make_report: Callable[[Path, Path], object]
    quick: bool = False
    network_files: Sequence[Path] = ()

    def simulators(self) -> Iterator[Comparison]:
        """Stepping, without start-up. All peers but snnTorch are exact, and gave our output."""
        steps, vendors = 200 if self.quick else 40_000, ("lava", "nengo-loihi")
        for network in networks.trained(self.read(), steps // 8)[: 1 if self.quick else None]:
            yield from simulator_speed(network, vendors)
        yield from simulator_speed(
            networks.chain(512, steps), (*vendors, "brian2-loihi", "snnTorch")
        )
        if self.quick:
            large = [networks.convolutional((66, 66, 1), 20)]
        else:
            yield from simulator_speed(
                networks.recurrent(300, 300, steps), ("lava", "brian2-loihi")
            )
            large = [
                networks.recurrent(4096, 100, 10_000),
                networks.convolutional((66, 200, 3), 400),
            ]
            yield from simulator_speed(large[0], ("brian2-loihi",))
            yield second_core(networks.recurrent(100_000, 100, 200))
        for network in large:
            yield from simulator_speed(network, ("lava",))
        yield second_core(large[-1])
        for path in self.network_files:
            yield from simulator_speed(networks.imported(path, 1500 * steps), ("lava",))

    def designs(self) -> Iterator[Comparison]:
        """Letter trigrams of synthetic text on the host, in processor time."""
        yield ngram_speed(dim=1024, repeats=1) if self.quick else ngram_speed()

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
