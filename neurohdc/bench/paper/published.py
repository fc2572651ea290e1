"""The figures in Schlegel, Mirus, Neubert and Protzel (2021), as printed. F1 is weighted."""

ROADS = ("secondary", "motorway", "full")

TABLE_1 = {
    ("hdc-ann", 2048): (0.99, 0.94, 0.94),
    ("hdc-ann", 1024): (0.98, 0.90, 0.90),
    ("hdc-ann", 576): (0.97, 0.90, 0.89),
    ("hdc-snn", 2048): (0.99, 0.94, 0.92),
    ("hdc-snn", 1024): (0.93, 0.88, 0.91),
    ("hdc-svm", 576): (0.84, 0.72, 0.71),
    ("hdc-knn", 576): (0.93, 0.91, 0.90),
    ("lstm", None): (0.91, 0.82, 0.88),
    ("concat-ann", None): (0.77, 0.62, 0.61),
    ("concat-svm", None): (0.51, 0.35, 0.30),
    ("concat-knn", None): (0.89, 0.82, 0.84),
    ("spect-ann", None): (0.67, 0.67, 0.64),
    ("spect-svm", None): (0.70, 0.71, 0.61),
    ("spect-knn", None): (0.88, 0.75, 0.81),
}
"""By kind and D, the F1 under the random split on each of `ROADS`."""

TABLE_2 = {
    ("hdc-ann", 2048): (0.46, 0.54, 0.41),
    ("hdc-snn", 2048): (0.46, 0.54, 0.40),
    ("hdc-knn", 576): (0.45, 0.45, 0.41),
    ("lstm", None): (0.43, 0.48, 0.41),
    ("spect-knn", None): (0.42, 0.41, 0.40),
}
"""The F1 on each of three consecutive blocks."""

HIDDEN = (20, 40, 60, 80, 100)

TABLE_3 = {
    (512, 2): (0.83, 0.84, 0.85, 0.85, 0.86),
    (512, 4): (0.85, 0.88, 0.88, 0.88, 0.88),
    (512, 6): (0.86, 0.89, 0.89, 0.89, 0.89),
    (512, 8): (0.85, 0.87, 0.88, 0.88, 0.88),
    (1024, 2): (0.84, 0.87, 0.87, 0.88, 0.88),
    (1024, 4): (0.89, 0.91, 0.90, 0.91, 0.91),
    (1024, 6): (0.90, 0.91, 0.93, 0.92, 0.93),
    (1024, 8): (0.90, 0.91, 0.92, 0.93, 0.92),
    (2048, 2): (0.88, 0.90, 0.90, 0.90, 0.90),
    (2048, 4): (0.91, 0.93, 0.93, 0.93, 0.92),
    (2048, 6): (0.93, 0.94, 0.94, 0.94, 0.94),
    (2048, 8): (0.93, 0.93, 0.94, 0.94, 0.94),
}
"""By D and s, HDC-ANN's F1 on the full set for each size in `HIDDEN`."""

TABLE_5: dict[str, dict[str, float | None]] = {
    "hdc-ann": {"training_seconds": 69, "warm_ms": 0.029, "cold_ms": 0.065},
    "hdc-snn": {"training_seconds": 16, "warm_ms": 0.408, "cold_ms": None},
    "lstm": {"training_seconds": 2166, "warm_ms": 0.013, "cold_ms": 0.145},
}
"""On a GTX 1080 Ti. Milliseconds are for one window; cold ones include setting the network up."""


def parameters(dim: int, hidden: int) -> int:
    """Table IV: the size of HDC-ANN."""
    return (dim + 4) * hidden + 3
