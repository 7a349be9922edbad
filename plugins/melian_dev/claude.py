"""One headless run of the Claude Code CLI, in the sandbox."""

import asyncio
import json
import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from melian.sdk import Context, Finding, GiveUp, LoginNeeded, ToolError
from melian.sdk.processes import Ended, Json
from melian.sdk.sandbox import PATH, Grant, Sandbox
from melian.sdk.secrets import read_secret
from melian.sdk.text import count, decode, shorten
from melian_dev.settings import Settings

_MOST_OUTPUT = 10_000_000
_LONGEST_REPORT = 6_000
# Run headless, it would otherwise start the folder's hooks and MCP servers without asking.
_FIXED = "-p --output-format json --safe-mode --strict-mcp-config --setting-sources user --no-session-persistence"
_PART = "Claude Code"
_REFUSED = re.compile(r"[Rr]un /login|Invalid API key|API Error:? \(?401")
_KEYS = re.compile(r"sk-ant-[\w-]+")
_REACHED = {
    "error_max_turns": "It reached its cap on turns, plugins.dev.max_turns.",
    "error_max_budget_usd": "It reached its cap on cost, plugins.dev.max_usd.",
}


def program_finding(settings: Settings) -> Finding:
    """From the file alone: the program is never run but for a task."""
    if settings.claude is None:
        return Finding("claude_code is not set up.", "Run `melian setup dev`.", optional=True)
    if not os.access(settings.claude, os.X_OK) or not settings.claude.is_file():
        cure = "Install Claude Code (https://code.claude.com/docs), then run `melian setup dev`."
        return Finding(f"There is no program at {settings.claude}.", cure)
    return Finding(f"Claude Code is at {settings.claude}.")


async def run_claude(ctx: Context[Settings], sandbox: Sandbox, prompt: str, folder: Path) -> tuple[bool, str]:
    """Whether it finished its work, and what to tell the owner."""
    settings = ctx.settings
    assert settings.claude  # a task is not started without it
    key = await asyncio.to_thread(read_secret, settings.api_key.get_secret_value()) if settings.api_key else ""
    program, home = settings.claude.resolve(), Path.home().resolve()
    # An npm install needs its package, and the node that sits beside its link.
    installed = [program.parent, settings.claude.parent.resolve()] if "node_modules" in program.parts else [program]
    # Of its own folder it gets the login alone: the rest holds past conversations, and hooks that run unconfined.
    login = [] if key else [home / ".claude" / ".credentials.json"]
    folders = ctx.host.folders
    if folders.resolve(str(folder), writing=True) != folder:
        raise ToolError(f"{folder} has just been changed into a link.")
    account = [] if key else [home / ".claude.json"]
    own = [path.resolve() for path in (*login, *account)]
    folders = replace(folders, credentials=[path for path in folders.credentials if path not in own])
    read_only = [*installed, *account]
    grant = Grant(folders, folder, [folder, *login], read_only, network=True, scratch_home=True)
    env = {"PATH": f"{settings.claude.parent.resolve()}:{PATH}", "DISABLE_AUTOUPDATER": "1", **settings.env}
    env |= {"ANTHROPIC_API_KEY": key} if key else {}
    ended = await sandbox.run(
        [program, *_options(settings)],
        grant,
        seconds=settings.max_minutes * 60,
        most_bytes=_MOST_OUTPUT,
        env=env,
        feed=prompt.encode(),
    )
    result = _result(decode(ended.output)) if not ended.stopped else None
    _note_health(ctx, ended, result)
    finished, report = _outcome(ended, result)
    report = _KEYS.sub("[key]", report.replace(key, "[key]") if key else report)
    return finished, report if len(report) <= _LONGEST_REPORT else f"{report[:_LONGEST_REPORT]}… [cut]"


def _note_health(ctx: Context[Settings], ended: Ended, result: Json | None) -> None:
    if ended.stopped:
        return
    if not result:
        cure = "See that it runs in a terminal, then run `melian setup dev`."
        ctx.faults.note(_PART, GiveUp(f"it ended with status {ended.status} and no result. {cure}"))
    elif result.get("is_error") and _REFUSED.search(str(result.get("result"))):
        cure = "Log in by running `claude`, or give it a key with `melian setup dev`."
        ctx.faults.note(_PART, LoginNeeded(f"its login was refused. {cure}"))
    else:
        ctx.faults.clear(_PART)


def _options(settings: Settings) -> list[str]:
    options = [*_FIXED.split(), "--permission-mode", "acceptEdits"]
    options += ["--max-turns", str(settings.max_turns), "--max-budget-usd", str(settings.max_usd)]
    options += ["--model", settings.model] if settings.model else []
    return options + (["--allowedTools", *settings.allowed_tools] if settings.allowed_tools else [])


def _outcome(ended: Ended, result: Json | None) -> tuple[bool, str]:
    if ended.stopped == "time":
        return False, "It reached its cap on time, plugins.dev.max_minutes."
    if ended.stopped:
        return False, f"It printed more than {_MOST_OUTPUT // 1_000_000} MB."
    if not result:
        said = shorten(decode(ended.errors + ended.output), 1_000)
        return False, f"It ended with status {ended.status} and no result. {said}".strip()
    finished = result.get("subtype") == "success" and not result.get("is_error") and ended.status == 0
    facts = []
    turns, usd = result.get("num_turns"), result.get("total_cost_usd")
    if isinstance(turns, int) and isinstance(usd, int | float):
        facts.append(f"It took {count(turns, 'turn')} and about ${usd:.2f}.")
    if isinstance(denials := result.get("permission_denials"), list) and denials:
        facts.append(f"It was refused {count(len(denials), 'tool call')}; see plugins.dev.allowed_tools.")
    facts.append(_REACHED.get(str(result.get("subtype")), ""))
    errors = result.get("errors")
    said = str(result.get("result") or ("\n".join(map(str, errors)) if isinstance(errors, list) else ""))
    return finished, f"{' '.join(facts).strip()}\n\n{said}".strip()


def _result(output: str) -> Json | None:
    """One object; or with `verbose` in the owner's settings, the last of a list. A warning may come before it."""
    for text in (output, *reversed(output.split("\n")[-20:])):
        with suppress(ValueError, RecursionError):
            value = json.loads(text)
            last = value[-1] if isinstance(value, list) and value else value
            if isinstance(last, dict) and last.get("type") == "result":
                return last
    return None
