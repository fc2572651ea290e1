import os
from pathlib import Path

import pytest
from support.uah import write_uah_set

from neurohdc import Recipe, read_trips, synthetic_trips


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


@pytest.fixture(scope="session")
def trips():
    """Three synthetic drivers, each with six trips of two and a half minutes."""
    return synthetic_trips(drivers=3, minutes=2.5)


@pytest.fixture(scope="session")
def model(trips):
    return Recipe().train(trips)


@pytest.fixture(scope="session")
def model_path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def trips_folder(trips, tmp_path_factory):
    """`trips` in UAH-DriveSet's format."""
    return write_uah_set(trips, tmp_path_factory.mktemp("trips"))
