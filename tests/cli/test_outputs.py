"""One guard and one writer for every command."""

import csv
import io
import os
import signal
import stat
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click
import pytest
from support.cli import refusal, run, run_json
from support.trips import only_rows

from neurohdc import predict, pretrained
from neurohdc.cli.main import main
from neurohdc.cli.options.paths import Output, OutputFolder
from neurohdc.data.writing import write_car_frame
from neurohdc.storage import write_text

PROGRAM = [sys.executable, "-m", "neurohdc"]
READ_ONLY = {
    "intervals",
    "networks",
    "sample",
    "input_path",
    "embedder",
    "paths",
    "dataset",
    "test",
    "model_path",
    "style_model",
    "measurement_paths",
    "folder",
}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and /proc")


def commands(group=main, words=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))
        else:
            yield (*words, name), command


def is_path(parameter):
    return isinstance(parameter.type, click.Path) or getattr(parameter.type, "func", None) is Path


OUTPUTS = [
    pytest.param(words, command, each, id=" ".join([*words, each.opts[0]]))
    for words, command in commands()
    for each in command.params
    if isinstance(each.type, Output)
]


def arguments(words, command, given, spare):
    """A command line with the ``given`` parameters, and something for each required one."""
    line = list(words)
    for each in command.params:
        if each in given or each.required:
            usual = spare / each.name if is_path(each) else getattr(each.type, "choices", ["u"])[0]
            line += [*each.opts[:1] * isinstance(each, click.Option), given.get(each, usual)]
    return line


def test_every_path_is_an_output_or_known_to_be_only_read():
    for words, command in commands():
        for each in filter(is_path, command.params):
            assert isinstance(each.type, Output) or each.name in READ_ONLY, (words, each.name)


@pytest.mark.parametrize(("words", "command", "output"), OUTPUTS)
def test_no_output_lands_on_an_input(words, command, output, tmp_path):
    precious = tmp_path / "data" / "precious.csv"
    write_text(precious, "time,a\n0,1\n")
    routes = {"link": os.symlink, "hard": os.link}
    places = [precious, tmp_path / "new" / ".." / "data" / "precious.csv"]
    if isinstance(output.type, OutputFolder):
        places = [] if output.type.names else [precious.parent]
    for name, link in routes.items():
        for file in output.type.files(tmp_path / name, {"user": "u"})[:1]:
            file.parent.mkdir(exist_ok=True)
            link(precious, file)
            places.append(tmp_path / name)
    for each in command.params:
        if is_path(each) and not isinstance(each.type, Output):
            takes_folders = not isinstance(each.type, click.Path)
            for source in [precious, *[precious.parent] * takes_folders]:
                for place in places:
                    line = arguments(words, command, {each: source, output: place}, tmp_path)
                    assert "the input" in refusal(*line), line
    assert precious.read_text() == "time,a\n0,1\n"


@pytest.mark.parametrize(("words", "command", "output"), OUTPUTS)
def test_an_unwritable_output_is_refused_before_any_input_is_read(words, command, output, tmp_path):
    (tmp_path / "file").touch()
    line = arguments(words, command, {output: tmp_path / "file" / "below"}, tmp_path)
    assert "below: cannot be written" in refusal(*line)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


@pytest.fixture
def drive(trips, tmp_path):
    write_car_frame(only_rows(trips[0], slice(700)), tmp_path / "data" / "a.csv", everything=True)
    return tmp_path / "data" / "a.csv"


def test_no_output_lands_on_another(drive, tmp_path):
    out = tmp_path / "out"
    (tmp_path / "link").symlink_to(out)
    for options in (
        ["--csv", out, "--report", tmp_path / "link"],
        ["--csv", out / "trips.csv", "--out", out],
        ["--csv", out, "--out", out],
    ):
        assert "two outputs" in refusal("predict", drive, *options)


def test_a_model_may_be_trained_again_inside_its_data(trips_folder, tmp_path):
    (tmp_path / "D1").symlink_to(trips_folder / "D1")
    for _ in range(2):
        run_json("train", tmp_path, "--out", tmp_path / "model.npz", "--set", "n_neurons=32")


def test_a_write_keeps_the_mode_follows_a_link_and_fills_a_pipe(tmp_path):
    file, link, pipe = (tmp_path / name for name in ("file", "link", "pipe"))
    file.touch(0o600)
    link.symlink_to(file)
    write_text(link, "new")
    assert (link.is_symlink(), file.read_text()) == (True, "new")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "through")
        assert (reader.read(), pipe.is_fifo()) == ("through", True)


@on_linux
def test_a_full_disk_or_a_closed_pipe_is_one_message(drive):
    reader, writer = os.pipe()
    os.close(reader)
    with Path("/dev/full").open("w") as full, os.fdopen(writer, "w") as closed:
        for out, words in (
            (full, ["inspect", drive, "--json"]),
            (full, ["--help"]),
            (closed, ["inspect", drive]),
        ):
            done = subprocess.run([*PROGRAM, *words], stdout=out, stderr=subprocess.PIPE, text=True)
            assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
            assert "standard output: cannot be written" in done.stderr


@on_linux
def test_a_write_that_runs_out_of_room_keeps_the_old_file(drive, tmp_path):
    import resource

    out = tmp_path / "out" / "a.csv"
    write_text(out, "old")
    done = subprocess.run(
        [*PROGRAM, "convert", drive, "--out", out],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert done.stderr == f"Error: {out}: cannot be written (File too large)\n"
    assert [path.read_text() for path in out.parent.iterdir()] == ["old"]


def test_no_spreadsheet_finds_a_formula(drive, model, tmp_path):
    replace(model, classes=("x;=2+2", "y,@A1|-B1", "z\t+1 =3")).save(tmp_path / "model.npz")
    run_json("predict", drive, "--model", tmp_path / "model.npz", "--out", tmp_path / "out")
    for table in (tmp_path / "out").glob("*.csv"):
        for separator in ",;\t| ":
            rows = csv.reader(io.StringIO(table.read_text("utf-8-sig")), delimiter=separator)
            assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]


def test_escape_codes_never_reach_the_terminal(drive, model, tmp_path):
    nasty, model_path = "\x1b]0;title\x07\x9b2J\r", tmp_path / "model.npz"
    replace(model, classes=tuple(nasty + name for name in model.classes)).save(model_path)
    drive.rename(drive.with_name(f"{nasty}.csv"))
    drive.with_name(f"{nasty}.mp4").touch()
    drive.with_name(f"{nasty}bad.csv").touch()
    for words in (
        ["predict", drive.parent, "--model", model_path],
        ["inspect", drive.parent],
        ["inspect", tmp_path / nasty],
        ["check", "--model", model_path, nasty],
    ):
        output = run(*words, color=True).output
        assert "title" in output
        assert not set(output) & set("\x1b\x07\x9b\r"), words


def test_what_is_skipped_is_named_in_every_output(drive, tmp_path):
    drive.with_name("dashcam.mp4").touch()
    drive.with_name("empty.csv").touch()
    out, page = tmp_path / "out", tmp_path / "page.html"
    words = "predict", drive.parent, "--out", out, "--report", page
    for _ in ("computed", "reused"):
        texts = [run(*words).output, run(*words, "--json").stdout]
        texts += [path.read_text() for path in (page, out / "trips.csv", out / "windows.csv")]
        assert all("dashcam.mp4" in text and "empty.csv" in text for text in texts)
    drive.with_name("empty.csv").unlink()
    assert [Path(each.path).name for each in predict(drive.parent).skipped] == ["dashcam.mp4"]


def test_a_guess_is_shown_for_a_reused_result_too(tmp_path):
    rows = "".join(f"{step / 10},{110 + step / 100},0.1,0.01\n" for step in range(700))
    write_text(tmp_path / "a.csv", f"time,speed,lateral,yaw_rate\n{rows}")
    guesses = run_json("convert", tmp_path / "a.csv", "--out", tmp_path / "b.csv")["guesses"]
    assert any("speed" in each["subjects"] for each in guesses)
    for _ in ("computed", "reused"):
        result = run_json("predict", tmp_path / "a.csv", "--out", tmp_path / "out")
        assert result["guesses"] == guesses


def test_a_packaged_models_terms_travel_with_its_deployment(drive, tmp_path):
    pretrained("phone").save(tmp_path / "model.npz")
    result = run_json("deploy", drive, "--model", tmp_path / "model.npz", "--out", tmp_path / "out")
    assert "non-commercial" in result["licence"]
    assert "non-commercial" in (tmp_path / "out" / "MODEL-LICENCE.txt").read_text()


def living_in_session(session):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, _, own = path.read_text().rpartition(")")[2].split()[:4]
            found += [path] * (int(own) == session and state != "Z")
    return found


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@on_linux
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_nothing_behind(how, drive, tmp_path):
    for number in range(300):
        os.link(drive, drive.with_name(f"{number}.csv"))
    out = tmp_path / "out"
    line = [*PROGRAM, "predict", drive.parent, "--jobs", "2", "--out", out]
    with subprocess.Popen(line, start_new_session=True, stderr=subprocess.PIPE) as process:
        wait_until(lambda: len(list(out.glob(".done/*.json"))) > 2)
        assert len(living_in_session(process.pid)) >= 3
        process.send_signal(how)
        assert process.wait() == (143 if how == signal.SIGTERM else -how)
        wait_until(lambda: not living_in_session(process.pid))
        assert b"Traceback" not in process.stderr.read()
    assert not list(Path("/dev/shm").glob(f"*-{process.pid}-*"))
    assert [path.name for path in out.iterdir()] == [".done"]
