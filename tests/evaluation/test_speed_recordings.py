import json

import pytest

from neurohdc.evaluation.speed_recordings import report_speed, stream_latency
from neurohdc.report.trips import write_report


def test_the_timed_report_is_one_with_decisions():
    pages = []

    def make_report(table, page):
        write_report(table, page)
        pages.append(page.read_text("utf-8"))

    result = json.loads(json.dumps(report_speed(make_report, hours=[0.05], repeats=1)))
    (size,) = result["sizes"]
    assert size["rows"] == 18_000
    assert size["ratio"] == size["report_seconds"] / size["pandas_seconds"]
    assert "Purple speaks for that decision" in pages[-1]


def test_the_stream_is_timed_beside_keras():
    pytest.importorskip("tensorflow")
    result = json.loads(json.dumps(stream_latency(samples=900, windows=3)))
    assert (result["samples"], result["lstm_windows"]) == (900, 3)
    assert result["ratio"] == result["lstm_median_seconds"] / result["push_p99_seconds"]
