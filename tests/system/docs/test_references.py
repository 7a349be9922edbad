"""The manual's tools, commands, ops and links are the code's."""

import re
from urllib.parse import urlsplit

import typer

from melian.agent.tools.signatures import Signature
from melian.cli.app import app
from scripts import tool_reference
from tests.system.docs.manual import DOCS, PAGES, code_in, parsed, tables, within, words_of

MELIAN = typer.main.get_command(app)


def commands_of(group):
    names = group.list_commands(None) if hasattr(group, "list_commands") else []
    return {name: command for name in names if not (command := group.get_command(None, name)).hidden}


COMMANDS = commands_of(MELIAN)


def first_words(spans):
    return {span.removeprefix("melian ").split()[0] for span in spans if span.strip()}


def command_lines(page):
    blocks = [block.content for block in within(parsed(page), "fence")]
    return [*code_in(parsed(page)), *(line.removeprefix("$ ") for line in "\n".join(blocks).splitlines())]


def test_the_tool_reference_is_up_to_date():
    assert tool_reference.PAGE.read_text(encoding="utf-8") == tool_reference.reference(), tool_reference.__doc__


def test_the_page_of_commands_names_each_one():
    assert set(COMMANDS) - first_words(code_in(parsed(DOCS / "commands.md"))) == set()


def test_each_subcommand_is_on_a_page_that_names_its_command():
    words = [{word for line in command_lines(page) for word in line.split()[:3]} for page in PAGES]
    pairs = [(name, inner) for name, command in COMMANDS.items() for inner in commands_of(command)]
    assert [pair for pair in pairs if not any(page.issuperset(pair) for page in words)] == []


def test_each_command_line_in_the_manual_names_a_real_command_and_its_options():
    wrong = []
    for page in PAGES:
        for line in command_lines(page):
            if not (found := re.match(r"(?:melian|\./scripts/run) ([a-z][\w-]*)(?: ([a-z][\w-]*))?([^#|]*)", line)):
                continue
            command = COMMANDS.get(found[1])
            if found[2] and (inner := commands_of(command)):
                command = inner.get(found[2])
            options = {option for each in getattr(command, "params", []) for option in each.opts + each.secondary_opts}
            if not command or not options.issuperset(re.findall(r"--[a-z][\w-]*", found[3])):
                wrong.append((page.name, line))
    assert [each for each in wrong if not each[1].startswith("melian dice")] == []  # the example of a plugin


def test_the_page_of_the_socket_has_each_op_with_its_fields(melian):
    body = next(rows for head, rows in tables(DOCS / "socket.md") if head[0] == "op")
    documented = {op: set(code_in(cells[1])) for cells in body for op in code_in(cells[0])}
    served = {op: Signature(function).schema for op, function in melian.daemon.server.operations.items()}
    assert set(documented) == set(served)
    missing = {op: set(schema.get("properties", {})) - documented[op] for op, schema in served.items()}
    assert {op: fields for op, fields in missing.items() if fields} == {}


def anchors(page):
    headings = (words_of(heading).lower() for heading in within(parsed(page), "heading"))
    return {"", *(re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings)}


def test_every_link_leads_somewhere_and_to_every_page():
    broken, reached = [], {PAGES[0]}
    for page in PAGES:
        for link in within(parsed(page), "link") + within(parsed(page), "image"):
            if not (url := urlsplit(link.attrs.get("href") or link.attrs["src"])).scheme:
                reached.add(target := (page.parent / url.path).resolve() if url.path else page)
                if not target.exists() or (url.fragment and url.fragment not in anchors(target)):
                    broken.append((page.name, url.geturl()))
    assert (broken, set(PAGES) - reached) == ([], set())
