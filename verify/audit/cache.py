"""Evidence on disk, one file for each subject, so that an audit resumes and an edit costs only its rows."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import verify
import zeta
from verify.claims.subject import Subject
from verify.files import write_atomically
from verify.judge.dossier import Note, Settings
from verify.judge.judgement import FORMAT_VERSION


@cache
def fingerprint() -> str:
    """Identify the code that produces evidence. A version number would miss an edited checkout."""
    digest = hashlib.sha256(" ".join(map(version, ("numpy", "scipy", "numba"))).encode())
    parts = [Path(verify.__file__).with_name(name) for name in ("exact", "diagnosis", "families", "judge")]
    for folder in (Path(zeta.__file__).parent, *parts):
        for source in sorted(folder.rglob("*.py")):
            digest.update(source.read_text("utf-8").encode())
    return digest.hexdigest()


def subject_key(subject: Subject) -> str:
    return json.dumps(subject.to_dict(), sort_keys=True, default=str)


@dataclass(frozen=True)
class Cache:
    """The claimed value is no part of a key: correcting it reuses the runs."""

    folder: Path | None
    settings: Settings

    def _path(self, folder: Path, key: str) -> Path:
        identity = fingerprint(), self.settings.seed, self.settings.tolerance, self.settings.timeout, key
        return folder / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}.json"

    def load(self, key: str) -> dict[str, Note]:
        try:
            stored = json.loads(self._path(self.folder, key).read_bytes()) if self.folder else {}
            return dict(stored["notes"]) if stored["format_version"] == FORMAT_VERSION else {}
        except (OSError, ValueError, KeyError, TypeError):  # What is missing or damaged is computed again.
            return {}

    def save(self, key: str, notes: dict[str, Note]) -> None:
        kept = {name: note for name, note in notes.items() if not note.get("interrupted")}
        if self.folder and kept:
            if not self.folder.exists():
                write_atomically(self.folder / ".gitignore", "*\n")
            write_atomically(
                self._path(self.folder, key), json.dumps({"format_version": FORMAT_VERSION, "notes": kept})
            )
