"""The disk cache. docs/caching.md says what an entry depends on.

An entry is a series of pickles: each Read with the fingerprint of its key, then the version's
shapes and guards, then its code. Loading makes each Read again, and stops at the first thing that
differs. Nothing that goes wrong here is more than a miss.
"""

from __future__ import annotations

import io
import pickle
from dataclasses import replace
from itertools import islice
from typing import Any

from ...frontend import Key, Leaves, Read, Symbolic
from ...frontend.inputs.signatures import essence
from ...ir import Block
from ..versions import Version, accepted, logger
from .fingerprints import Fingerprints, Unstorable, environment
from .folder import Folder, digest
from .pickling import Pickler, Unpickler

# A model's value and its derivatives have one name.
_LATEST_PROGRAMS = 6


class DiskCache:
    """Where the versions are kept that tracing a call with these symbols could give."""

    def __init__(
        self, folder: Folder, name: str, key: Key, arguments: Leaves, symbolic: Symbolic
    ) -> None:
        self._folder, self._name, self._arguments = folder, name, arguments
        # With the symbols in the key, the versions that a process gets do not depend on the cache.
        self._key = name, key, tuple(sorted(map(repr, symbolic.items())))

    def load(self) -> Version | None:
        try:
            prints, key = self._start()
            for path, data in self._folder.read(key):
                if version := self._restore(data, prints.copy()):
                    self._folder.mark_used(path)
                    return version
        except Exception as error:
            self._report("not looked for", error)
        return None

    def store(self, version: Version, leaves: Leaves) -> None:
        """`leaves` are those with which the version has accepted the call."""
        traced, file = version.traced, io.BytesIO()
        try:
            prints, key = self._start()
            pickler, variant = Pickler(file, prints), []
            pickler.dump(len(traced.reads))
            for read in traced.reads:
                pickler.dump((read.leaf, read.getter, read.name, read.fixed))
                variant.append(prints.of(read.key, leaves))
                pickler.dump(variant[-1])
            body = Block(traced.program.body.params, (), ())
            outline = replace(traced, program=replace(traced.program, body=body))
            pickler.dump(replace(outline, reads=[], essences=[]))
            pickler.dump(
                (version.executable, version.in_place, version.calls_host, version.location)
            )
            fixed = [[size.constant for size in shape] for shape in traced.shapes]
            facts = repr((variant, fixed, [guard.expected for guard in traced.guards]))
            self._folder.write(key, digest(facts.encode()), file.getvalue())
        except Exception as error:
            self._report("not stored", error)

    def load_objects(self) -> dict[bytes, bytes]:
        """The units of the latest functions of this name. See Note [Units]."""
        objects: dict[bytes, bytes] = {}
        try:
            for _, data in islice(self._folder.read(self._objects_key()), _LATEST_PROGRAMS):
                objects |= pickle.loads(data)
        except Exception as error:
            self._report("not looked for", error)
        return objects

    def store_objects(self, objects: dict[bytes, bytes]) -> None:
        try:
            variant = digest(b"".join(sorted(objects)))
            self._folder.write(self._objects_key(), variant, pickle.dumps(objects))
        except Exception as error:
            self._report("not stored", error)

    def _objects_key(self) -> bytes:
        return digest(repr((environment(), self._name)).encode())

    def _start(self) -> tuple[Fingerprints, bytes]:
        prints = Fingerprints()
        return prints, prints.of((environment(), self._key), self._arguments)

    def _restore(self, data: bytes, prints: Fingerprints) -> Version | None:
        load, leaves, reads = Unpickler(io.BytesIO(data), prints).load, self._arguments.copy(), []
        try:
            for _ in range(load()):
                leaf, getter, name, fixed = load()
                read = Read(leaf, getter, name, (), fixed)
                reads.append(read._replace(key=leaves.add(read.value(leaves), fixed)))
                if prints.of(reads[-1].key, leaves) != load():
                    return None
            traced = replace(load(), reads=reads, essences=list(map(essence, leaves.values)))
            return Version(traced, *load()) if accepted(traced, leaves) else None
        except Exception as error:
            self._report("not loaded", error)
            return None

    def _report(self, outcome: str, error: Exception) -> None:
        is_fault = not isinstance(error, Unstorable | OSError)
        logger.info("disk cache: %s is %s: %s", self._name, outcome, error, exc_info=is_fault)
