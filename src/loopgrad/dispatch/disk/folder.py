"""The cache's folder: a subfolder for each key, and a checksummed file for each version of it."""

from __future__ import annotations

import hashlib
import logging
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

_DEFAULT_MEGABYTES = 512
_FILES_PER_KEY = 64
_SUFFIX = ".version"
_DIGEST_SIZE = 20
_KEY = re.compile(f"[0-9a-f]{{{2 * _DIGEST_SIZE}}}")

# By folder, how many more bytes this process may write before it measures the folder again.
_allowance: dict[Path, int] = {}


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:_DIGEST_SIZE]


class Folder:
    """Its methods raise OSError. Files that it did not write are never touched."""

    def __init__(self, path: Path, limit: int) -> None:
        self.path, self.limit = path, limit

    @staticmethod
    def configured() -> Folder | None:
        setting = os.environ.get("LOOPGRAD_CACHE_MB") or str(_DEFAULT_MEGABYTES)
        if not setting.isdecimal():
            raise ValueError(f"LOOPGRAD_CACHE_MB must be a whole number, not {setting!r}")
        if not int(setting):
            return None
        try:
            path = os.environ.get("LOOPGRAD_CACHE_DIR") or platformdirs.user_cache_dir("loopgrad")
            return Folder(Path(path).expanduser(), int(setting) * 2**20)
        except RuntimeError:  # The user has no home folder.
            return None

    def read(self, key: bytes) -> Iterator[tuple[Path, bytes]]:
        """The sound entries, latest first."""
        home = self.path / key.hex()
        if not home.is_dir():
            return
        for folder in (self.path, home):
            _require_private(folder, folder.stat())
        for path, _ in _by_age([home]):
            try:
                with path.open("rb") as file:
                    _require_private(path, os.fstat(file.fileno()))
                    checksum, data = file.read(_DIGEST_SIZE), file.read()
            except OSError:
                continue
            if checksum == digest(key + data):
                yield path, data
            else:
                _remove(path)

    def mark_used(self, path: Path) -> None:
        with suppress(OSError):
            os.utime(path)

    def write(self, key: bytes, variant: bytes, data: bytes) -> None:
        home = self.path / key.hex()
        for folder in (self.path, home):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            _require_private(folder, folder.stat())
        # What a killed process leaves here is evicted in its turn.
        handle, temporary = tempfile.mkstemp(f"{_SUFFIX}.part", dir=home)
        try:
            with open(handle, "wb") as file:
                file.write(digest(key + data) + data)
            os.replace(temporary, home / f"{variant.hex()}{_SUFFIX}")
        except BaseException:
            _remove(Path(temporary))
            raise
        for path, _ in _by_age([home])[_FILES_PER_KEY:]:
            _remove(path)
        _allowance[self.path] = _allowance.get(self.path, 0) - len(data)
        if _allowance[self.path] < 0:
            self._trim()

    def _trim(self) -> None:
        """Keep the entries that were used last, with room to spare for the next few."""
        spare = _allowance[self.path] = self.limit // 16
        homes = [home for home in self.path.iterdir() if _KEY.fullmatch(home.name)]
        total = spare
        for path, size in _by_age(homes, (_SUFFIX, f"{_SUFFIX}.part")):
            total += size
            if total > self.limit:
                _remove(path)


def _by_age(homes: list[Path], suffixes: tuple[str, ...] = (_SUFFIX,)) -> list[tuple[Path, int]]:
    """Each file with its size, latest first. Other processes may be removing them."""
    found = []
    for home in homes:
        with suppress(OSError), os.scandir(home) as entries:
            for entry in entries:
                with suppress(OSError):
                    if entry.name.endswith(suffixes) and entry.is_file(follow_symlinks=False):
                        status = entry.stat()
                        found.append((status.st_mtime_ns, entry.path, status.st_size))
    return [(Path(path), size) for _, path, size in sorted(found, reverse=True)]


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
        path.parent.rmdir()


def _require_private(path: Path, status: os.stat_result) -> None:
    """An entry is code that will be run."""
    if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        _warn_once(path)
        raise PermissionError(f"other users can write to {path}")


@cache
def _warn_once(path: Path) -> None:
    logging.getLogger("loopgrad").warning(
        "loopgrad does not cache in %s: other users can write to it", path
    )
