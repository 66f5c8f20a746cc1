"""Index files: many records in one read.

Records never change, so an index file is only a cache of them. A reader lists the records,
takes what it can from the index, fetches the rest, and packs those for the next reader.
Deleting the index loses nothing.
"""

import gzip
import uuid
import zlib
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice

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
    lines = (
        key.encode() + b"\t" + data.replace(b"\n", b" ").replace(b"\r", b" ")
        for key, data in records.items()
    )
    while batch := list(islice(lines, _RECORDS_PER_FILE)):
        data = gzip.compress(b"\n".join([_HEADER, *batch]), compresslevel=3)
        archive.store.put(archive.key(f"{keys.INDEX}{uuid.uuid4().hex}.tsv.gz"), data)


def read_records(archive: Archive) -> dict[str, bytes]:
    """Every attempt, verdict and review of an edition, by key."""
    files = list(archive.store.list(archive.key(keys.INDEX)))
    root = archive.key("")
    written = {
        listed.key.removeprefix(root): listed.modified
        for listed in archive.store.list(archive.key(keys.RECORDS))
    }
    with ThreadPoolExecutor(_READERS) as readers:
        records = {
            key: data
            for file, entries in zip(
                files, readers.map(lambda file: list(_unpack(archive, file)), files), strict=True
            )
            for key, data in entries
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


def _unpack(archive: Archive, file: Listed) -> Iterator[tuple[str, bytes]]:
    stored = archive.store.get(file.key)
    try:
        header, *lines = gzip.decompress(stored.data if stored else b"").split(b"\n")
    except (OSError, EOFError, zlib.error):
        return
    if header == _HEADER:
        for line in lines:
            key, _, data = line.partition(b"\t")
            yield key.decode(), data
