import os
import sys
import threading
import time

import pytest

from verify.conformance import conform
from verify.conformance.isolation import _Process
from zeta import InputError


def outcomes(subject, **options):
    return conform(subject, family="regular", **options).checks


def misbehaves(d):
    if d == 1:
        raise ValueError("no good")
    if d == 2:
        time.sleep(600)
    if d == 3:
        print('{"id": 4, "lambda": 1.5}')
    if d == 4:
        os.write(1, b"from C \xff")
    if d == 5:
        os._exit(7)
    print("progress", file=sys.stderr)
    return {6: float("nan"), 7: len(sys.stdin.read()) + 3.5}.get(d, d / 2)


def test_each_fault_costs_its_own_check_alone(capfd):
    checks = outcomes(misbehaves, timeout=3)
    causes = ["ValueError: no good", "within 3 s", "printed", "from C", "exited with code 7", "nan"]
    assert [outcome.status for outcome in checks] == ["failed"] * 6 + ["passed"] * 2
    assert all(cause in outcome.message for cause, outcome in zip(causes, checks, strict=False))
    assert "in misbehaves" in checks[0].facts["its output"]
    assert capfd.readouterr() == ("", "")


def test_printing_can_be_allowed():
    assert {o.status for o in outcomes(misbehaves, grid="d=3..4", may_print=True)} == {"passed"}


def test_a_subject_that_cannot_travel_is_refused():
    lock = threading.Lock()
    with pytest.raises(InputError, match="isolate=False"):
        outcomes(lambda d: lock and d / 2)


def command(body):
    loop = "import json, sys, time\nfor line in sys.stdin:\n q = json.loads(line); d = q['params']['d']\n "
    return [sys.executable, "-uc", loop + body]


ANSWER = "print(json.dumps({'id': q['id'], 'lambda': f'{d}/2', 'theta': 1}))"


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        ("print('loading')", "printed 'loading'"),
        ("print('{}')", 'without the request\'s "id"'),
        ("print(json.dumps({'id': q['id'], 'lambda': float('nan')})); continue", "nan"),
        (
            "print(json.dumps({'id': q['id'], 'status': 'error', 'reason': 'no licence'})); continue",
            "no licence",
        ),
        ("sys.exit(3)", "exited with code 3"),
        ("[print('x' * 999) for _ in iter(int, 1)]", "within 2 s"),
    ],
)
def test_a_command_is_isolated_in_the_same_way(slip, cause):
    first, second, third = outcomes(command(f"if d == 2: {slip}\n {ANSWER}"), grid="d=1..3", timeout=2)
    assert (first.status, second.status, third.status) == ("passed", "failed", "passed"), third.message
    assert cause in second.message


def test_reading_from_a_stopped_child_takes_nothing_from_the_next():
    # This is a race, so it is run many times. It cannot raise a false alarm.
    for _ in range(100):
        assert _Process(["yes", "x" * 999]).exchange({}, 0.005)["fault"] == "timeout"
        reply = _Process(["sh", "-c", """read line; echo '{"id": 1}'"""]).exchange({}, 20)
        assert reply == {"id": 1, "stderr": "", "printed": ""}


def test_a_hung_subjects_children_end_with_it(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    outcomes(["sh", "-c", '(echo up; sleep 600) > "$0" & wait', str(pipe)], grid="d=1", timeout=1)
    os.set_blocking(reader, True)
    with os.fdopen(reader) as stream:
        assert stream.read() == "up\n"  # The end of the pipe comes only when no process holds it.


def test_a_missing_program_is_bad_input():
    with pytest.raises(InputError, match="cannot start no-such-program"):
        outcomes(["no-such-program"])
