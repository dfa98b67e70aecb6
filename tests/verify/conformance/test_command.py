import json
import shlex
import sys

import pytest

from verify.cli import main


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "their_package.py").write_text(
        "print('hello')\ndef constant(problem): return 0.5\ndef regular(d): return d / 2, 1\nnumber = 3\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    sys.modules.pop("their_package", None)


def test_json_report_and_replay(capsys, tmp_path):
    words = "conform their_package:constant --select catalogue --tolerance 0.1 --seed 3 --report out --json"
    assert main(words.split()) == 1
    document = json.loads(capsys.readouterr().out)
    assert {check["status"] for check in document["checks"]} == {"passed", "failed"}
    assert json.loads((tmp_path / "out/report.json").read_text()) == document
    assert "Conformance of constant" in (tmp_path / "out/index.html").read_text()
    failure = next(check for check in document["checks"] if check["status"] == "failed")
    assert main([*shlex.split(failure["replay"])[1:], "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["checks"] == [failure]


def test_a_sound_subject_exits_0(capsys):
    assert main(shlex.split("conform their_package.py:regular --family regular --grid d=1..3")) == 0
    assert capsys.readouterr().out == "PASSED  3 passed, 0 failed, 0 skipped\n"


def test_nothing_checked_exits_1_and_lists_the_skips(capsys):
    assert main(shlex.split("conform their_package:constant --select catalogue --max-dimension 1")) == 1
    assert "SKIPPED  over 1 variables: catalogue/lin_regular" in capsys.readouterr().out


def test_listing_runs_nothing(capsys):
    assert main(shlex.split("conform --command no-such-program --list --json")) == 0
    assert {"law/sum", "catalogue/quartic"} < {
        c["name"] for c in json.loads(capsys.readouterr().out)["checks"]
    }


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "exactly one of"),
        ("their_package", "is not MODULE:CALLABLE"),
        ("absent:f", "No module named 'absent'"),
        ("their_package:absent", "no attribute 'absent'"),
        ("their_package:number", "a subject is a callable"),
        ("their_package:regular --family regular --grid d=0", "grid: regular: d must be"),
        ("their_package:constant --baseline absent.json", "no such baseline"),
        ("their_package:constant --cost huge", "cost must be one of"),
    ],
)
def test_bad_input_exits_2(capsys, words, message):
    assert main(["conform", *words.split()]) == 2
    printed = capsys.readouterr()
    assert (printed.out, message in printed.err) == ("", True)
