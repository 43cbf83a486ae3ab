"""Nothing is lost, whatever goes wrong."""

import errno
import shutil
import signal
import subprocess
import sys

import pytest

import latentome as lt
from latentome.io.files import checksum
from latentome.workflows import tumors


@pytest.fixture
def earlier(tumors_out, tmp_path):
    return shutil.copytree(tumors_out, tmp_path / "out")


def test_an_earlier_result_needs_force_and_foreign_files_are_never_replaced(latentome, files, earlier, capsys):
    command, before = ["tumors", "fit", files / "mrna.tsv", "-o", earlier], checksum(earlier)
    assert latentome(*command) == 2
    assert latentome("predict", earlier / "model", files / "mrna.tsv", "-o", earlier, "--force") == 2
    assert checksum(earlier) == before
    (earlier / "notes.txt").write_text("mine")
    assert latentome(*command, "--force") == 2
    assert "notes.txt" in capsys.readouterr().err
    (earlier / "notes.txt").unlink()
    assert latentome(*command, "--force") == 0
    assert not (earlier / "survival.csv").exists()


@pytest.mark.parametrize(
    ("fault", "status"), [(OSError(errno.ENOSPC, "No space left on device"), 1), (KeyboardInterrupt(), 130)]
)
def test_a_late_failure_keeps_the_earlier_result_and_the_new_model(
    latentome, files, earlier, monkeypatch, fault, status
):
    def fail(*_, **__):
        raise fault

    monkeypatch.setattr(tumors, "write_results", fail)
    before = checksum(earlier)
    assert latentome("tumors", "fit", files / "mrna.tsv", "-o", earlier, "--force") == status
    assert checksum(earlier) == before
    (kept,) = set(earlier.parent.iterdir()) - {earlier}
    assert len(lt.load(kept).subtypes) == 3


def test_ctrl_c_during_training_leaves_no_traceback_and_no_file(files, tmp_path):
    command = [
        sys.executable,
        "-m",
        "latentome",
        "cells",
        "fit",
        files / "run0.h5ad",
        "-o",
        tmp_path / "out",
        "--epochs",
        "1000000",
    ]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        next(line for line in process.stderr if line.startswith("Read "))
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert not list(tmp_path.iterdir())
