from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from support.cli import run_json
from support.phones import LATITUDE, WRITERS, phone_on
from support.trips import only_rows, with_channels

from neurohdc.backends import get_backend
from neurohdc.models.predict import TripPredictor
from neurohdc.report.figures import class_colours
from neurohdc.report.trip_tables import stretches
from neurohdc.report.trips import trip_figure


def test_a_phone_export_gets_a_page_without_its_position(uah_trips, tmp_path):
    export = WRITERS["SensorLog"](phone_on(only_rows(uah_trips[3], slice(1500))), tmp_path)
    out = tmp_path / "out"
    result = run_json("predict", export, "--report", out / "trip.html", "--out", out)
    page = (out / "trip.html").read_text("utf-8")
    assert f"Style: {result['trips'][0]['label']}" in page
    for text in ("non-commercial", "mainly because of", "export of SensorLog", "fast backend"):
        assert text in page
    assert page.count("<img") == 1
    assert "<script" not in page
    for file in (path for path in out.rglob("*") if path.is_file()):
        assert str(LATITUDE)[:6] not in file.read_text("utf-8")


def test_users_text_stays_text(trips, model, tmp_path):
    frame = pd.DataFrame({"trip": "<b>x</b>", "time": trips[0].time, **trips[0].channels})
    frame.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "b&c.csv").write_text("")
    replace(model, classes=("$\\bad{$", "_<i>", "疲")).save(tmp_path / "model.npz")
    run_json(
        "predict", tmp_path, "--model", tmp_path / "model.npz", "--report", tmp_path / "r.html"
    )
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert "b&amp;c.csv: is empty" in page
    assert "<b>" not in page
    assert "<i>" not in page


def test_the_picture_shows_styles_abstentions_and_gaps_where_they_are(trips, model):
    trip = with_channels(trips[0], speed=lambda speed: speed * (trips[0].time < 70))
    (result,) = TripPredictor(model, get_backend())(
        [only_rows(trip, abs(trip.time - 75) > 4.95)], [""], 1
    )
    judged, parked = stretches(result)
    assert (judged.start, judged.end, parked.start, parked.end) == (0, 70, 80, 150)

    figure = trip_figure(result)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1] / 255

    def colour_at(seconds):
        x, y = figure.axes[1].transData.transform((seconds, 0.5)).astype(int)
        return to_hex(pixels[y, x])

    expected = class_colours(model.classes)[model.classes.index(judged.label)]
    assert [colour_at(seconds) for seconds in (30, 75, 120)] == [expected, "#ffffff", "#c3c9d0"]
