"""Index files: many records in one read.

Records never change, so an index file is only a cache of them. A reader lists the records,
takes what it can from the index, fetches the rest, and packs those for the next reader.
Deleting the index loses nothing.

A pack has the same format, and is the only copy of its records.
"""

import gzip
import uuid
import zlib
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice

from houseguest.errors import UserError
from houseguest.records import keys
from houseguest.records.archive import Archive
from houseguest.records.record import SCHEMA_VERSION
from houseguest.records.store import Listed, StoreError

_HEADER = b'{"schema_version":%d}' % SCHEMA_VERSION
_RECORDS_PER_FILE = 20_000
_WORTH_PACKING = 20
_SPARE_FILES = 32
_READERS = 16


def pack(archive: Archive, records: Mapping[str, bytes]) -> None:
    """Index records that are already stored, given by their keys within the edition."""
    for data in _files_of(records):
        archive.store.put(archive.key(f"{keys.INDEX}{uuid.uuid4().hex}.tsv.gz"), data)


def seal(archive: Archive, records: Mapping[str, bytes]) -> None:
    """Store records as packs alone, for an edition that is written all at once."""
    for number, data in enumerate(_files_of(records)):
        archive.store.put(archive.key(f"{keys.PACKS}{number:04}.tsv.gz"), data)


def read_records(archive: Archive) -> dict[str, bytes]:
    """Every attempt, verdict and review of an edition, by key."""
    return _sealed_records(archive) | _loose_records(archive)


def _sealed_records(archive: Archive) -> dict[str, bytes]:
    records: dict[str, bytes] = {}
    for file in archive.store.list(archive.key(keys.PACKS)):
        if (entries := _unpack(archive, file)) is None:
            raise UserError(
                f"The stored file {file.key} is damaged, or a newer Houseguest wrote it.",
                "Copy or import the edition again, or upgrade.",
            )
        records |= entries
    return records


def _loose_records(archive: Archive) -> dict[str, bytes]:
    root = archive.key("")
    files = list(archive.store.list(archive.key(keys.INDEX)))
    written = {
        listed.key.removeprefix(root): listed.modified
        for listed in archive.store.list(archive.key(keys.RECORDS))
    }
    with ThreadPoolExecutor(_READERS) as readers:
        unpacked = readers.map(lambda file: _unpack(archive, file) or {}, files)
        records = {
            key: data
            for file, entries in zip(files, unpacked, strict=True)
            for key, data in entries.items()
            # A record newer than the index file was deleted by hand and then made again.
            if key in written and written[key] <= file.modified
        }
        missing = [key for key in written if key not in records]
        replies = readers.map(lambda key: archive.store.get(root + key), missing)
        fetched = {key: reply.data for key, reply in zip(missing, replies, strict=True) if reply}
    records |= fetched
    with suppress(StoreError):  # A reader may lack the right to write.
        if len(files) > len(records) // _RECORDS_PER_FILE + _SPARE_FILES:
            pack(archive, records)
            for file in files:
                archive.store.delete(file.key)
        elif len(fetched) >= _WORTH_PACKING:
            pack(archive, fetched)
    return records


def _files_of(records: Mapping[str, bytes]) -> Iterator[bytes]:
    lines = (key.encode() + b"\t" + data.replace(b"\n", b" ") for key, data in records.items())
    while batch := list(islice(lines, _RECORDS_PER_FILE)):
        yield gzip.compress(b"\n".join([_HEADER, *batch]), compresslevel=3, mtime=0)


def _unpack(archive: Archive, file: Listed) -> dict[str, bytes] | None:
    stored = archive.store.get(file.key)
    try:
        header, *lines = gzip.decompress(stored.data if stored else b"").split(b"\n")
    except (OSError, EOFError, zlib.error):
        return None
    if header != _HEADER:
        return None
    return {key.decode(): data for key, _, data in (line.partition(b"\t") for line in lines)}
