"""Runs Skyvern's own agent, in its local mode, on Houseguest's browser."""

import asyncio
import os
from pathlib import Path
from typing import Any

import harness
from skyvern import Skyvern
from skyvern.schemas.llm import LLMConfig
from skyvern.utils import url_validators
from skyvern.webeye.actions.action_types import ActionType
from skyvern.webeye.actions.handler import ActionHandler
from skyvern.webeye.actions.responses import ActionFailure

_SCHEMA = {
    "type": "object",
    "properties": {"closing_lines": {"type": "string"}},
    "required": ["closing_lines"],
}
_ENDINGS = (ActionType.COMPLETE, ActionType.TERMINATE, ActionType.EXTRACT, ActionType.SOLVE_CAPTCHA)
_REPORTED = {"element_id", "text", "url", "key", "option", "reasoning"}
_handle_action = ActionHandler.handle_action


async def _report_block(*_: object) -> list[Any]:
    harness.finish("BLOCKED: yes")
    await asyncio.Event().wait()  # Houseguest ends this process.
    return []


async def _decline(*_: object) -> list[Any]:
    return [ActionFailure(PermissionError("Files are neither uploaded nor downloaded."))]


async def _reporting(
    scraped_page: Any, task: Any, step: Any, page: Any, action: Any, **options: Any
) -> list[Any]:
    results: list[Any] = await _handle_action(scraped_page, task, step, page, action, **options)
    if action.action_type not in _ENDINGS:
        problems = [str(result.exception_message) for result in results if not result.success]
        given = action.model_dump(mode="json", include=_REPORTED, exclude_none=True)
        harness.step(action.action_type.value, given, "\n".join(problems), bool(problems))
    return results


def _start(task: harness.Task) -> Any:
    # It would look up every host, and an enclosure has no DNS. The gate checks addresses.
    url_validators.resolve_fetch_host_ips = lambda host: ()
    ActionHandler.register_action_type(ActionType.SOLVE_CAPTCHA, _report_block)
    ActionHandler.register_action_type(ActionType.UPLOAD_FILE, _decline)
    ActionHandler.register_action_type(ActionType.DOWNLOAD_FILE, _decline)
    ActionHandler.handle_action = staticmethod(_reporting)
    model = LLMConfig(
        model_name=f"anthropic/{task.model}",
        required_env_vars=[],
        supports_vision=True,
        add_assistant_prefix=False,
        litellm_params={"api_base": os.environ["ANTHROPIC_BASE_URL"]},
        max_tokens=8192,
        temperature=None,
    )
    settings = {
        "BROWSER_TYPE": "cdp-connect",
        "BROWSER_REMOTE_DEBUGGING_URL": task.cdp_url,
        "BROWSER_WIDTH": 1280,
        "BROWSER_HEIGHT": 800,
        "DOWNLOAD_PATH": str(Path("downloads").absolute()),
        "LLM_CONFIG_TIMEOUT": harness.PATIENCE,
    }
    return Skyvern.local(llm_config=model, settings=settings, use_in_memory_db=True)


async def main(task: harness.Task) -> None:
    skyvern = _start(task)
    await skyvern.get_workflows()  # Its first request starts its embedded server.
    advice = Path(__file__).with_name("skyvern.md").read_text("utf-8")
    await harness.ready()
    run = await skyvern.run_task(
        prompt=f"{task.prompt}\n\n{task.rules}\n\n{advice}",
        engine="skyvern-1.0",
        url=task.start_url,
        data_extraction_schema=_SCHEMA,
        max_steps=task.steps + 2,
        browser_address=task.cdp_url,
        wait_for_completion=True,
        timeout=harness.PATIENCE,
    )
    if isinstance(run.output, dict) and run.output.get("closing_lines"):
        harness.finish(str(run.output["closing_lines"]))
    else:
        harness.give_up(f"{run.status}: {run.failure_reason}")


if __name__ == "__main__":
    asyncio.run(main(harness.read_task()))
