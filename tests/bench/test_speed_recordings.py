import pytest

from neurohdc.bench.speed import recordings as speed_recordings
from neurohdc.bench.speed.recordings import report_speed, stream_latency
from neurohdc.report.trips import write_report


def test_the_timed_report_is_one_with_decisions():
    pages = []

    def make_report(table, page):
        assert len(table.read_text().splitlines()) == 1 + 18_000
        write_report(table, page)
        pages.append(page.read_text("utf-8"))

    (row,) = report_speed(make_report, hours=[0.05], repeats=1)
    assert row.speed_up == row.theirs / row.ours
    assert "Purple speaks for that decision" in pages[-1]


def test_the_stream_is_timed_beside_keras(monkeypatch):
    pytest.importorskip("tensorflow")
    seconds = iter([*range(900), 10, 20, 90])

    def scripted(work):
        work()
        return next(seconds)

    monkeypatch.setattr(speed_recordings, "best_seconds", scripted)
    row = stream_latency(samples=900, windows=3)
    assert (row.ours, row.theirs) == (pytest.approx(0.99 * 899), 20)
    assert next(seconds, None) is None
