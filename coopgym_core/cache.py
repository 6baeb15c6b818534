"""The user's cache folder, whose files are written whole and checked when they are read."""

import contextlib
import hashlib
import os
import uuid
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import platformdirs

CHECKSUM_BYTES = 32


def cache_folder() -> Path:
    """The folder that COOPGYM_CACHE_DIR names, or else the platform's usual one. It may be deleted at any time."""
    return Path(os.environ.get("COOPGYM_CACHE_DIR") or platformdirs.user_cache_dir("coopetition-gym", appauthor=False))


def read_entry(name: str) -> bytes | None:
    """What was stored under this relative path, or None if the file is missing, unreadable or damaged."""
    try:
        stored = (cache_folder() / name).read_bytes()
    except OSError:
        return None
    checksum, content = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
    return content if checksum == _checksum(name, content) else None


def write_entry(name: str, content: bytes) -> None:
    """Store the content under a relative path. A full disk or a read-only folder only means that nothing is kept."""
    path = cache_folder() / name
    draft = path.with_name(f".{uuid.uuid4().hex}")
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            draft.write_bytes(_checksum(name, content) + content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def digest(parts: Iterable[object]) -> str:
    """Text that changes whenever one of the parts does. They are arrays, bytes, or values with a telling `repr`."""
    whole = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):  # Its repr would leave out the middle of a large array.
            part = (part.shape, hashlib.sha256(part.tobytes()).digest())
        whole.update(hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest())
    return whole.hexdigest()


@cache
def source_digest(*packages: str) -> str:
    """Text that changes whenever the source of these packages does, or NumPy's version."""
    folders = [Path(spec.origin).parent for package in packages if (spec := find_spec(package)) and spec.origin]
    files = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
    return digest([np.__version__, *(file.read_bytes() for file in files)])


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()
