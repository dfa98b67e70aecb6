"""Run a subject in a process of its own, so that a crash or a hang costs one check and no more."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import IO, Any

import cloudpickle

from verify.conformance.answers import MAX_SHOWN, Answer, read_reply
from verify.conformance.subjects import Subject
from zeta import InputError

PROTOCOL_VERSION = 1
MAX_LINE_BYTES = 2**20
STARTUP_SECONDS = 180

# A request's id and line, and a place for what the child prints meanwhile. None ends the conversation.
_Requests = queue.SimpleQueue[tuple[int, str, bytearray] | None]
# None says that the child has closed its pipes.
_Replies = queue.SimpleQueue[dict[str, Any] | None]


class _Process:
    """A child that answers each line on its stdin with a JSON object that has the same id."""

    def __init__(self, command: Sequence[str]) -> None:
        self._stderr = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 - lives as long as the child.
        self._count = 0
        pipe = subprocess.PIPE
        try:
            self._child = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=self._stderr, start_new_session=True
            )
        except OSError as error:
            self._stderr.close()
            raise InputError(f"cannot start {command[0]}: {error.strerror}") from None
        self._requests, self._replies = _Requests(), _Replies()
        # A thread, because writing blocks too if the child does not read, and pipes have no portable timeout.
        threading.Thread(
            target=_converse, args=(self._child, self._requests, self._replies), daemon=True
        ).start()
        self.stop = weakref.finalize(self, _stop, self._child, self._requests, self._stderr)

    def exchange(self, request: Mapping[str, Any], seconds: float) -> dict[str, Any]:
        """Return the reply, or one that stands for a fault; the process is stopped if it was to blame."""
        self._count += 1
        self._stderr.truncate(0)
        line = json.dumps({"format_version": PROTOCOL_VERSION, "id": self._count, **request})
        printed = bytearray()
        self._requests.put((self._count, line, printed))
        try:
            reply = self._replies.get(timeout=seconds)
            code = None if reply is not None else self._child.wait(timeout=seconds)
        except (queue.Empty, subprocess.TimeoutExpired):
            reply = {"fault": "timeout", "reason": f"gave no answer within {seconds:g} s"}
        except BaseException:
            self.stop()
            raise
        reply = reply or {"fault": "error", "reason": f"exited with code {code} before it answered"}
        self._stderr.seek(max(0, self._stderr.seek(0, os.SEEK_END) - MAX_SHOWN))
        reply["stderr"] = self._stderr.read(MAX_SHOWN).decode(errors="replace").strip()
        reply["printed"] = printed.decode(errors="replace") + str(reply.get("printed", ""))
        if "fault" in reply:
            self.stop()
        return reply


def _reply(stdout: IO[bytes], number: int, printed: bytearray) -> dict[str, Any] | None:
    while received := stdout.readline(MAX_LINE_BYTES):
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(reply := json.loads(received), dict):
                if reply.get("id") == number:
                    return reply
                return {"fault": "error", "reason": f'replied without the request\'s "id": {reply}'}
        printed += received[: MAX_SHOWN - len(printed)]
    return None


def _converse(child: subprocess.Popen[bytes], requests: _Requests, replies: _Replies) -> None:
    """Only this thread closes the pipes. If another did so during a read, the next child's pipe could get the
    same descriptor, and the read would take the beginning of that child's reply."""
    assert child.stdin and child.stdout
    # The child may have gone.
    with contextlib.suppress(OSError), child.stdin as stdin, child.stdout as stdout:
        for number, line, printed in iter(requests.get, None):
            stdin.write(line.encode() + b"\n")
            stdin.flush()
            replies.put(_reply(stdout, number, printed))
    replies.put(None)


def _stop(child: subprocess.Popen[bytes], requests: _Requests, stderr: IO[bytes]) -> None:
    # macOS raises PermissionError for a group whose processes have all exited.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            child.kill()
        else:
            os.killpg(child.pid, signal.SIGKILL)  # The whole group: the subject may have started workers.
    child.wait()
    requests.put(None)
    stderr.close()


def _pickled(function: Callable[..., Any]) -> str:
    """Pickle a subject, with the code of modules that a new process could not import, as pytest's may be."""
    roots = {name.partition(".")[0] for name in sys.modules} - sys.stdlib_module_names
    lost = {root for root in roots if not any(finder.find_spec(root, None) for finder in sys.meta_path)}
    modules = [
        module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] in lost and getattr(module, "__name__", None) == name
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return base64.b64encode(cloudpickle.dumps(function)).decode()
    except Exception as error:
        raise InputError(
            f"the subject cannot be sent to a process of its own ({error}): "
            "define it at the top level of a module, or pass isolate=False"
        ) from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


class Channel:
    """The way to one subject. Its process starts at the first request, and again after a crash or a hang."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._process: _Process | None = None

    def close(self) -> None:
        if self._process is not None:
            self._process.stop()
        self._process = None

    def _start(self) -> _Process:
        function = self.subject.function
        if not callable(function):
            return _Process(function)
        start = {"function": _pickled(function), "path": list(map(str, sys.path)), "form": self.subject.form}
        process = _Process([sys.executable, "-uPm", "verify.conformance.worker"])
        if "fault" in (reply := process.exchange(start, STARTUP_SECONDS)):
            cause = (reply["stderr"].splitlines() or [reply["reason"]])[-1]
            raise InputError(f"the subject could not be loaded in a process of its own: {cause}")
        return process

    def ask(self, request: Mapping[str, Any]) -> Answer:
        subject = self.subject
        if callable(subject.function) and not subject.isolate:
            from verify.conformance.worker import answer

            return read_reply(answer(subject.function, subject.form, request), subject.confidence)
        if self._process is None:
            self._process = self._start()
        elif not self._process.stop.alive:
            try:
                self._process = self._start()
            except InputError as error:  # It started once, so this is a fault, and the run goes on.
                return Answer("error", reason=str(error))
        reply = self._process.exchange(request, subject.timeout)
        stderr, printed = reply.pop("stderr"), reply.pop("printed").strip()
        if "fault" in reply:
            result = Answer(reply["fault"], reason=reply["reason"][:MAX_SHOWN])
            stderr = f"{stderr}\n{printed}".strip()
        else:
            result = read_reply(reply, subject.confidence)
        if printed and not subject.may_print and not result.is_fault:
            reason = f"printed {printed[:80]!r} on stdout (declare may_print, or --may-print, to allow that)"
            result = Answer("error", reason=reason)
        return replace(result, stderr=stderr)
