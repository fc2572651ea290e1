"""The paper benchmark's tables and page, from its results alone."""

from matplotlib.figure import Figure

from ...report.formats import ReportTable, origin
from ...report.page import Page
from ...storage import State
from . import published as paper_published
from .plan import STANDARDISATIONS

_NONE = "–"


def score_table(results: State, table: str, corner: str = "model") -> ReportTable:
    """Our F1 in each cell of ``table``, with the paper's in brackets where it has one."""
    cells = {(cell["row"], cell["column"]): cell for cell in _cells(results, table)}
    rows, columns = (list(dict.fromkeys(key[part] for key in cells)) for part in range(2))
    body = [[row, *(_score(cells.get((row, column))) for column in columns)] for row in rows]
    return ReportTable([corner, *columns], body)


def paper_page(results: State) -> Page:
    page = Page("Driving style by HDC: the paper, reproduced")
    data = origin(results["synthetic"])
    page.text(
        "Schlegel, Mirus, Neubert and Protzel, “Multivariate Time Series Analysis for Driving "
        "Style Classification using Neural Networks and Hyperdimensional Computing” (2021). On "
        f"{results['trips']} {data} trips of {results['drivers']} drivers. Scores are weighted "
        "F1, with the paper’s in brackets. Spiking models are scored as integer networks on the "
        "fast backend; nothing ran on a chip."
    )
    if results["synthetic"]:
        page.text("The paper’s figures are for UAH-DriveSet, so they do not compare with these.")

    def section(heading: str, text: str, *tables: tuple[ReportTable, str]) -> None:
        if filled := [(table, caption) for table, caption in tables if table.rows]:
            page.heading(heading)
            page.text(text)
            for table, caption in filled:
                page.table(table, caption)

    section(
        "Leaving one driver out",
        "This is the accuracy to expect on a new driver. Everything is fitted on the other "
        "drivers. The paper’s models get its nine channels; today’s models all get the same "
        "conditioned channels, which were chosen on UAH-DriveSet’s folds.",
        (score_table(results, "drivers"), "By window length, pooled over the folds."),
    )
    section(
        "What the random split measures",
        "The paper tests on a random third of windows that overlap by half, so each test window "
        "has neighbours from its own trip in training. Below, the labels are also dealt out to the "
        "trips at random. A score that survives this comes from recognising the trip.",
        (score_table(results, "shuffled", "standardised, labels"), "hdc-ann, D = 2048."),
    )
    section(
        "Table I: the random split",
        "The paper does not say over what it standardised. Per trip is a guess, which uses test "
        "data and is not causal; over all trips, only training windows are used. The tables below "
        "this one are per trip unless they say otherwise.",
        *((score_table(results, f"I, {how}"), f"Standardised {how}.") for how in STANDARDISATIONS),
    )
    section(
        "Attempts at the published 0.94 and 0.92",
        "Each changes one thing in the encoder, so none is the paper’s model. They were picked by "
        "their scores on this split.",
        (score_table(results, "attempts"), "Random split of the full set, by standardisation."),
    )
    section(
        "Table II: three blocks",
        "Each block is a third of each road’s windows, in the order of the drivers.",
        (score_table(results, "II"), "By the block that is held out."),
    )
    section(
        "Tables III and IV: the size of hdc-ann",
        "Random split of the full set.",
        (score_table(results, "III", "hidden units"), "Table III: F1."),
        (_parameter_table(results), "Table IV: parameters, counted in the trained networks."),
    )
    section(
        "Table V: time",
        f"Ours is measured CPU time on {results['machine']['processor']}, encoding included; the "
        "paper’s is on a GTX 1080 Ti. Cold includes setting the network up once for the test set.",
        (_time_table(results), "Random split of the full set. Milliseconds are for one window."),
    )
    if _cells(results, "figure 6"):
        page.heading("Figure 6: less training data")
        page.figure(
            _share_figure(results), "The paper finds that hdc-ann needs less than the LSTM."
        )
    page.heading(f"Training: the {results['preset']['name']} preset")
    page.bullets(training_notes(results))
    return page


def training_notes(results: State) -> list[str]:
    """How the preset departs from the paper, and what was left out."""
    preset = results["preset"]
    notes = [
        f"Seeds: {preset['seeds']} for the ANNs in Tables I and II, {preset['costly_seeds']} for "
        "the other networks, and 1 for all else. The paper has 10. A seed draws the split, the "
        "codebook and the training. No test data decides when training stops."
    ]
    for scope, settings in (
        ("", preset["params"]),
        (", unseen drivers and Table II", preset["driver_params"]),
        (", Table I's full set at the paper's size", preset["headline_params"]),
    ):
        for kind, params in settings.items():
            listed = ", ".join(f"{name}={value}" for name, value in params.items())
            name = "ANN heads" if kind == "ann" else kind
            notes.append(f"{name}{scope}: {listed or 'the defaults, which are the paper’s'}.")
    notes.append("hdc-snn also stops early once its training loss stalls.")
    if preset["params"]["lstm"]["epochs"] < 2000:
        notes.append("The paper trains its LSTM for 2,000 epochs, so these scores understate it.")
    return notes + [f"{kind} is left out: {why}" for kind, why in results["left_out"].items()]


def _cells(results: State, table: str) -> list[State]:
    return [cell for cell in results["cells"] if cell["table"] == table]


def _beside(ours: float, published: float | None, ours_format: str, published_format: str) -> str:
    return f"{ours:{ours_format}}" + (f" ({published:{published_format}})" if published else "")


def _score(cell: State | None) -> str:
    return _beside(cell["f1"], cell["published"], ".3f", ".2f") if cell else _NONE


def _parameter_table(results: State) -> ReportTable:
    rows: dict[str, dict[str, str]] = {}
    for cell in _cells(results, "III"):
        dim = cell["trial"]["params"].get("dim", 2048)
        published = paper_published.parameters(dim, int(cell["column"]))
        counts = _beside(cell["parameters"], published, ",.0f", ",")
        rows.setdefault(f"D = {dim}", {})[cell["column"]] = counts
    header = ["hidden units", *next(iter(rows.values()), ())]
    return ReportTable(header, [[name, *row.values()] for name, row in rows.items()])


def _time_table(results: State) -> ReportTable:
    rows = []
    for cell in _cells(results, "I, per trip"):
        kind, params = cell["trial"]["kind"], cell["trial"]["params"]
        if kind in paper_published.TABLE_5 and cell["column"] == "full" and "dim" not in params:
            times = paper_published.TABLE_5[kind].items()
            beside = [_beside(cell[name], value, ".3g", ",") for name, value in times]
            rows.append([kind, f"{cell['epochs']:,.0f}", *beside])
    return ReportTable(["model", "our epochs", "training, s", "warm, ms", "cold, ms"], rows)


def _share_figure(results: State) -> Figure:
    figure = Figure(figsize=(7, 4), layout="constrained")
    panel, cells = figure.subplots(), _cells(results, "figure 6")
    for kind in dict.fromkeys(cell["row"] for cell in cells):
        own = [cell for cell in cells if cell["row"] == kind]
        shares = [100 * cell["trial"]["share"] for cell in own]
        label = f"{kind}, {own[0]['epochs']:,.0f} epochs"
        (line,) = panel.plot(shares, [cell["f1"] for cell in own], "o-", label=label)
        published = paper_published.TABLE_1[kind, 2048 if kind == "hdc-ann" else None][-1]
        panel.plot(100, published, "*", color=line.get_color(), ms=12, label=f"{kind}, paper")
    panel.set(
        xlabel="% of the training windows", ylabel="weighted F1", ylim=(0.2, 1), xticks=shares
    )
    panel.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    return figure
