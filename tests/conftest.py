import os
from pathlib import Path

import pytest

from neurohdc.data.reading import read_trips


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a missing backend or data folder is a failure."""
    report = yield
    if report.skipped and os.environ.get("NEUROHDC_FORBID_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skips are forbidden here: {report.longrepr}"
    return report


pytest_make_collect_report = pytest.hookimpl(wrapper=True)(pytest_runtest_makereport)


@pytest.fixture(scope="session")
def real_data():
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("NEUROHDC_DATA", default))
    if not folder.is_dir():
        pytest.skip("no real recordings: set NEUROHDC_DATA to the folder that holds them")
    return folder


@pytest.fixture(scope="session")
def uah_folder(real_data):
    return real_data / "UAH-DRIVESET-v1"


@pytest.fixture(scope="session")
def uah_trips(uah_folder):
    return read_trips(uah_folder)
