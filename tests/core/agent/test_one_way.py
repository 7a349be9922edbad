"""Stages return values, and only the loop changes a turn."""

import ast
import re
from pathlib import Path

import melian

PACKAGE = Path(melian.__file__).parent
SOURCES = [*PACKAGE.glob("agent/**/*.py"), *PACKAGE.glob("daemon/**/*.py")]
OF_A_TURN = re.compile(r"(?:self\._?)?(?:context|turn|routing)\.")


def changes_a_turn(node):
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("append", "extend", "add", "update", "pop"):
        return OF_A_TURN.match(ast.unparse(node.func))
    assigned = isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
    return assigned and OF_A_TURN.match(ast.unparse(node))


def test_only_the_loop_changes_a_turn():
    changers = {path.name for path in SOURCES if any(map(changes_a_turn, ast.walk(ast.parse(path.read_text()))))}
    assert changers == {"loop.py"}, "return a value from the stage, and let melian/agent/loop.py apply it"
