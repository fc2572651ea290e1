from neurohdc.evaluation.speed_recordings import report_speed
from neurohdc.report.trips import write_report


def test_the_timed_report_is_one_with_decisions():
    pages = []

    def make_report(table, page):
        write_report(table, page)
        pages.append(page.read_text("utf-8"))

    (row,) = report_speed(make_report, hours=[0.05], repeats=1)
    assert row.speed_up == row.theirs / row.ours
    assert "Purple speaks for that decision" in pages[-1]
