"""`houseguest init`"""

import shlex
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from houseguest.errors import UserError

_EDITION, _OPT_OUTS, _KEY = "edition.yaml", "opt-out.txt", "signing-key.pem"


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="[FOLDER]", help="Where to write. Default: here.")
    ] = Path(),
) -> None:
    """Write a commented edition file, an empty opt-out list and a new signing key."""
    edition = folder / _EDITION
    try:
        if edition.exists():
            raise UserError(
                f"{edition} already exists, and init overwrites nothing.",
                "Edit that file, or name another folder: houseguest init FOLDER",
            )
        folder.mkdir(parents=True, exist_ok=True)
        for path in (folder / _KEY, folder / _OPT_OUTS, edition):
            print(f"{'Wrote' if _create(path) else 'Kept the existing'} {path}")
    except OSError as error:
        raise UserError(
            f"{folder} cannot be written to: {error.strerror}.", "Name a folder that you own."
        ) from None
    print(
        f"\nKeep {_KEY} secret, and out of version control. Next:\n"
        f"  1. Put your bot's page, your sites and your tasks in {edition}\n"
        f"  2. houseguest plan {shlex.quote(str(edition))}\n"
        f"  3. houseguest run {shlex.quote(str(edition))}"
    )


def _create(path: Path) -> bool:
    from houseguest.gate.keys import SigningKey

    if path.exists():
        return False
    if path.name == _KEY:
        SigningKey.generate().save(path)
    else:
        with path.open("xb") as file:
            file.write(files("houseguest.editions.starter").joinpath(path.name).read_bytes())
    return True
