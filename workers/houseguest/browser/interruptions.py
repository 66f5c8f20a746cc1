"""What pages throw at a visitor: dialogs, downloads and popups."""

from contextlib import suppress

from playwright.async_api import Dialog, Download, Error, Page

MOST_TABS = 8
_MOST_NOTES = 50


class Interruptions:
    """Declines each one, and keeps a bounded list of what was declined."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._told = 0

    def note(self, text: str) -> None:
        if len(self.notes) < _MOST_NOTES and text not in self.notes[self._told :]:
            self.notes.append(text)

    def take(self) -> list[str]:
        fresh, self._told = self.notes[self._told :], len(self.notes)
        return fresh

    async def dialog(self, dialog: Dialog) -> None:
        with suppress(Error):
            if dialog.type == "beforeunload":
                await dialog.accept()
                return
            self.note(f"A dialog ({dialog.type}) was dismissed: {dialog.message[:200]!r}")
            await dialog.dismiss()

    def download(self, download: Download) -> None:
        self.note(f"Downloads are off, so {download.url[:200]} was not saved.")

    async def surplus_tab(self, page: Page) -> None:
        self.note(f"A new tab was closed: at most {MOST_TABS} may be open.")
        with suppress(Error):
            await page.close()
