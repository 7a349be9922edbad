"""The two commands whose start is waited for, in their plain forms, without loading all the others.

Anything unusual, and so every mistake, is left to the full parser.
"""

from collections.abc import Callable
from functools import partial

from melian.cli import client
from melian.cli.terminal import asking


def shortcut(arguments: list[str]) -> Callable[[], None] | None:
    if arguments == ["serve"]:
        return client.become_the_daemon
    if arguments[:1] != ["ask"]:
        return None
    words, conversation, as_json, rest = [], "main", False, iter(arguments[1:])
    for argument in rest:
        if argument == "--json":
            as_json = True
        elif argument in ("--conversation", "-c") and (value := next(rest, None)) is not None:
            conversation = value
        elif argument.startswith("-") and argument != "-":
            return None
        else:
            words.append(argument)
    return partial(asking.ask, words, conversation, as_json=as_json) if words else None
