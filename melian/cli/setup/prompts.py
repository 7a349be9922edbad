"""Questions for the owner during set-up. They go to standard error, and can be answered from a pipe."""

import sys
from collections.abc import Sequence

import typer

from melian.cli.output import say


class Prompts:
    def say(self, text: str) -> None:
        say(text)

    def ask(self, question: str, default: str | None = None, *, secret: bool = False) -> str:
        hidden, shown = secret and sys.stdin.isatty(), bool(default) and not secret
        while True:
            answer = str(typer.prompt(question, default, hide_input=hidden, show_default=shown, err=True)).strip()
            if answer or default is not None:
                return answer

    def confirm(self, question: str, default: bool = False) -> bool:
        return typer.confirm(question, default=default, err=True)

    def choose(self, question: str, labels: Sequence[str]) -> int:
        say("\n".join([question, *(f"  {number}. {label}" for number, label in enumerate(labels, start=1))]))
        numbers = [str(number) for number in range(1, len(labels) + 1)]
        while (answer := self.ask("Number", default="1").rstrip(".")) not in numbers:
            say(f"Type a number from 1 to {len(labels)}.")
        return numbers.index(answer)
