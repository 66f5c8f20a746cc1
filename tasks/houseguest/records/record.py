"""The base of everything that is stored."""

from datetime import UTC, datetime
from typing import Self

from pydantic import ConfigDict, ValidationError

from houseguest.errors import UserError
from houseguest.frozen import Frozen

SCHEMA_VERSION = 1


def now() -> datetime:
    return datetime.now(UTC)


class Record(Frozen):
    """A stored file. It names its schema version, so later releases can open or migrate it."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    schema_version: int = SCHEMA_VERSION

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode()

    @classmethod
    def from_bytes(cls, data: bytes, key: str) -> Self:
        try:
            record = cls.model_validate_json(data)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "its JSON"
            raise UserError(
                f"The stored file {key} cannot be read ({where}: {first['msg']}).",
                "If a newer Houseguest wrote it, upgrade. Otherwise restore it from a backup.",
            ) from None
        if record.schema_version > SCHEMA_VERSION:
            raise UserError(
                f"The stored file {key} has schema version {record.schema_version}, and this "
                f"release reads up to {SCHEMA_VERSION}.",
                "Upgrade Houseguest.",
            )
        return record
