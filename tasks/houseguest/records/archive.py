"""One edition's records in a store, typed."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from houseguest.editions.episodes import EpisodeId
from houseguest.editions.names import checked_name
from houseguest.editions.plan import Plan
from houseguest.errors import UserError
from houseguest.records import keys
from houseguest.records.attempt import Attempt
from houseguest.records.opt_outs import OptOuts
from houseguest.records.record import Record, now
from houseguest.records.requests import RequestLog
from houseguest.records.review import Review
from houseguest.records.store import Store
from houseguest.records.trace import Trace
from houseguest.records.verdict import Verdict

R = TypeVar("R", bound=Record)


class Archive:
    """Every call blocks, and may raise StoreError."""

    def __init__(self, store: Store, name: str) -> None:
        try:
            self.name = checked_name(name)
        except ValueError as error:
            raise UserError(f"{error}.", "Give the `name` from the edition file.") from None
        self.store = store

    def key(self, key: str) -> str:
        return f"{self.name}/{key}"

    def read(self, kind: type[R], key: str) -> R | None:
        stored = self.store.get(self.key(key))
        return kind.from_bytes(stored.data, self.key(key)) if stored else None

    def write(self, key: str, record: Record) -> None:
        self.store.put(self.key(key), record.to_bytes())

    def find_plan(self) -> Plan | None:
        return self.read(Plan, keys.PLAN)

    def plan(self) -> Plan:
        if plan := self.find_plan():
            return plan
        known = ", ".join(sorted(self.store.children(""))[:20])
        raise UserError(
            f"The store {self.store.location} has no edition named {self.name}.",
            f"Name one of its editions ({known}), or give another --store."
            if known
            else "Run the edition first, or give the --store that holds it.",
        )

    def put_plan(self, plan: Plan) -> None:
        self.write(keys.PLAN, plan)

    def opt_outs(self) -> OptOuts:
        return self.read(OptOuts, keys.OPT_OUTS) or OptOuts()

    def add_opt_outs(self, hosts: Iterable[str]) -> OptOuts:
        """Add to the stored list, whoever else is adding to it, and return it whole."""
        key, hosts = self.key(keys.OPT_OUTS), frozenset(hosts)
        while True:
            stored = self.store.get(key)
            before = OptOuts.from_bytes(stored.data, key) if stored else OptOuts()
            if hosts <= before.since.keys():
                return before
            after = before.adding(sorted(hosts), now())
            if stored and self.store.replace(key, after.to_bytes(), stored.version):
                return after
            if not stored and self.store.create(key, after.to_bytes()):
                return after

    def commit(self, attempt: Attempt) -> Attempt:
        """Store an attempt unless its number is taken. Returns whichever attempt stands."""
        key = keys.attempt(attempt.episode, attempt.number)
        if self.store.create(self.key(key), attempt.to_bytes()):
            return attempt
        return self.read(Attempt, key) or self.commit(attempt)

    def attempt(self, episode: EpisodeId, number: int) -> Attempt | None:
        return self.read(Attempt, keys.attempt(episode, number))

    def append(self, record: Verdict | Review) -> str:
        """Store a verdict or review beside the earlier ones, and return its key."""
        kind = "verdict" if isinstance(record, Verdict) else "review"
        key = keys.appended(record.episode, kind, record.at)
        self.write(key, record)
        return key

    def put_trace(
        self,
        episode: EpisodeId,
        number: int,
        trace: Trace,
        log: RequestLog,
        attachments: Mapping[str, bytes],
    ) -> bool:
        """False if another try's trace already stands under this number. Safe to repeat."""
        key, data = self.key(keys.trace_file(episode, number, keys.REQUESTS)), log.to_bytes()
        if not self.store.create(key, data):
            standing = self.store.get(key)
            if standing and standing.data != data:
                return False
        for name, data in {**attachments, keys.TRACE: trace.to_bytes()}.items():
            self.store.create(self.key(keys.trace_file(episode, number, name)), data)
        return True

    def trace(self, attempt: Attempt) -> Trace | None:
        return self.read(Trace, keys.trace_file(attempt.episode, attempt.number, keys.TRACE))

    def request_log(self, attempt: Attempt) -> RequestLog | None:
        key = keys.trace_file(attempt.episode, attempt.number, keys.REQUESTS)
        return self.read(RequestLog, key)

    def attachment(self, attempt: Attempt, name: str) -> bytes | None:
        stored = self.store.get(self.key(keys.trace_file(attempt.episode, attempt.number, name)))
        return stored.data if stored else None

    def keys_under(self, prefix: str) -> Iterator[str]:
        for listed in self.store.list(self.key(prefix)):
            yield listed.key.removeprefix(self.key(""))

    def put_file(self, data: bytes) -> str:
        """Keep one of an agent's files, under its SHA-256."""
        digest = hashlib.sha256(data).hexdigest()
        self.store.create(self.key(keys.FILES + digest), data)
        return digest

    def file(self, digest: str) -> bytes | None:
        stored = self.store.get(self.key(keys.FILES + digest))
        return stored.data if stored else None
