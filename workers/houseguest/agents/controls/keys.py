"""Key names as models write them (xdotool's, mostly), in Playwright's spelling."""

import re

from houseguest.agents.controls.failure import ActionFailed

MODIFIERS = frozenset({"Control", "Shift", "Alt"})
_SILENT = frozenset(
    {"Tab", "Enter", "Escape", "Backspace", "Delete", "Home", "End", "PageUp", "PageDown"}
    | {f"Arrow{way}" for way in ("Up", "Down", "Left", "Right")}
)
_NAMES = {
    **{name.lower(): name for name in (*MODIFIERS, *_SILENT, "Insert", "Space", "CapsLock")},
    **{f"f{number}": f"F{number}" for number in range(1, 13)},
    **{way.lower(): f"Arrow{way}" for way in ("Up", "Down", "Left", "Right")},
    # The browser runs on Linux, where a Mac's shortcuts are Control's.
    **dict.fromkeys(("ctrl", "cmd", "command", "meta", "super", "win"), "Control"),
    **dict.fromkeys(("return", "kpenter"), "Enter"),
    **dict.fromkeys(("prior", "pgup"), "PageUp"),
    **dict.fromkeys(("next", "pgdn"), "PageDown"),
    "option": "Alt",
    "esc": "Escape",
    "del": "Delete",
    "plus": "+",
    "minus": "-",
    "equal": "=",
    "comma": ",",
    "period": ".",
    "slash": "/",
    "at": "@",
}


def chord_of(text: str) -> list[str]:
    """`ctrl+shift+Tab` as its keys, in the order in which they go down."""
    names = [name.strip() or name for name in re.split(r"(?<=[^+])\+", text)]
    keys = [_key(name) for name in names]
    return [key.lower() if len(key) == 1 and {"Control", "Alt"} & {*keys} else key for key in keys]


def modifiers_of(text: str | None) -> list[str]:
    keys = chord_of(text) if text else []
    if not MODIFIERS.issuperset(keys):
        raise ActionFailed("Only ctrl, shift and alt can be held during a pointer action.")
    return keys


def may_enter_text(key: str) -> bool:
    """True of `v` and `Insert` too, so pasting counts."""
    return key not in MODIFIERS and key not in _SILENT


def _key(name: str) -> str:
    if len(name) == 1:
        return name
    plain = re.sub(r"_[lr]$", "", name.lower()).replace("_", "").replace(" ", "")
    if plain not in _NAMES:
        raise ActionFailed(f"There is no key called {name[:40]!r}.")
    return _NAMES[plain]
