"""`melian setup dev`. It looks for the program, and never runs it."""

import shutil
import sys
from pathlib import Path

from melian.sdk import MelianError, Wizard
from melian.sdk.wizard import ask_until_valid, secret_reference, typed_path
from melian_dev.claude import program_finding
from melian_dev.settings import Settings


def guide(wizard: Wizard) -> None:
    known = wizard.table.get("claude") or shutil.which("claude")
    program = ask_until_valid(wizard, "Where is Claude Code's program?", _program, known)
    table = wizard.table | {"claude": str(program)}
    if sys.platform == "darwin":
        wizard.say("The sandbox cannot open the Keychain, where Claude Code keeps its login, so it needs an API key.")
    if key := wizard.ask("An Anthropic API key, or nothing to leave the login as it is", "", secret=True):
        table["api_key"] = secret_reference(wizard, "claude-code", key)
    wizard.save(table)
    wizard.say("It can work in the workspace, and in the folders that you list under [files] in config.toml.")


def _program(answer: str) -> Path:
    program = typed_path(answer).absolute()
    if (finding := program_finding(Settings(claude=program))).cure:
        raise MelianError(f"{finding.text} {finding.cure}")
    return program
