"""A simulation that its user steps."""

from typing import Any

from ..backends import fast
from ..exchange.importing import import_graph


class Simulation(fast.Stepper):
    """A network on the fast backend, which keeps its state from one `step` to the next.

    ``graph`` is whatever `import_graph` takes, with its ``options``. Step t gives row t of every
    layer, exactly as `simulate` would.
    """

    def __init__(self, graph: Any, **options: Any) -> None:
        super().__init__(import_graph(graph, **options))
