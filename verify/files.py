"""Write files so that a reader, or a crash, never meets half of one."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace `path` by `content` (text as UTF-8) in one step, creating its folder if need be."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    # A sibling, because a rename is atomic only within one file system.
    draft = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from error
    finally:
        draft.unlink(missing_ok=True)


def json_text(document: Mapping[str, object]) -> str:
    """Return strict JSON with a line for each key, and for each record of a list: small, and easy to diff."""
    encode = json.JSONEncoder(allow_nan=False).encode
    tightly = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode

    def lines(value: object) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n    " + ",\n    ".join(map(tightly, value)) + "\n  ]"
        return encode(value)

    return "{\n" + ",\n".join(f"  {encode(key)}: {lines(value)}" for key, value in document.items()) + "\n}\n"


@contextmanager
def no_litter() -> Iterator[None]:
    """Keep Hypothesis's caches out of the user's folder."""
    from hypothesis.configuration import set_hypothesis_home_dir

    with TemporaryDirectory() as folder:
        set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            set_hypothesis_home_dir(None)
