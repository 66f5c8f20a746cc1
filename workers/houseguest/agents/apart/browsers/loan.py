"""An agent's turn on the harness's connection to Lightpanda, made to look like a new one."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from houseguest.agents.apart.browsers.contract import Command
from houseguest.agents.apart.browsers.onlooker import Unanswered
from houseguest.agents.apart.browsers.shared_line import SharedLine


class Loan:
    """Page events go only to a tab's first session, so the agent is given the harness's."""

    def __init__(
        self,
        line: SharedLine,
        open_tab: Callable[[], Command | None],
        look: Callable[[], Awaitable[None]],
    ) -> None:
        self._line = line
        self._open_tab = open_tab
        self._look = look
        self._messages = line.lend()
        self._attached = False

    def messages(self) -> AsyncIterator[str]:
        return self._messages

    async def send(self, command: Command) -> None:
        tab = None if "sessionId" in command else self._open_tab()
        if tab and (result := await self._intercept(command, tab)) is not None:
            self._line.tell({"id": command.get("id"), "result": result})
        else:
            await self._line.send(command)

    async def _intercept(self, command: Command, tab: Command) -> Command | None:
        """The command's result, if the browser must not hear of it."""
        method, ours = command["method"], {"sessionId": tab["params"]["sessionId"]}
        if method in ("Target.setAutoAttach", "Target.attachToTarget") and not self._attached:
            self._attached = True
            self._line.tell(tab)
            return ours if method == "Target.attachToTarget" else None
        if method == "Target.detachFromTarget" and command.get("params") == ours:
            self._attached = False
            return {}
        if method in ("Target.createBrowserContext", "Target.createTarget"):
            await self._make_way(method, tab["params"]["targetInfo"])
        return None

    async def _make_way(self, method: str, info: Command) -> None:
        """There is room for one context and one tab."""
        await self._look()
        with suppress(Unanswered):
            await self._line.call("Target.closeTarget", targetId=info["targetId"])
            if method == "Target.createBrowserContext":
                context = info["browserContextId"]
                await self._line.call("Target.disposeBrowserContext", browserContextId=context)
