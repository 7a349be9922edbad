"""Sentences about lists that need no model."""

import re
from typing import Any

from melian.sdk import Context, ToolError
from melian.sdk.text.matching import is_named, is_whole
from melian.sdk.when import mentions_time
from melian_tasks import tasks
from melian_tasks.plugin import plugin

_LIST = "[my|the|our] ([{name}] (list|checklist)|to-dos|todos|to-do|todo|to do|tasks|list [of things] to do)"
_MY_LIST = "[my|the|our] [current] ([{name}] (list|lists|checklist)|to-dos|todos|tasks|list [of things] to do)"
_WANT = "[i (need|want|have) to|i'd like to|i would like to|let's|help me]"
_ADD = "(add|re-add|put|stick|pop|include|insert|append|write [down]|jot [down])"
_TO = "(to|on|onto|on to|in|into)"
_START = "(start|begin|set up)"
_MAKE = f"(make [up]|create|add|open [up]|prepare|build|generate|bring up|{_START}|i (need|want)|i'd like|i would like)"
_NEW = "(new|fresh|blank|empty|brand new)"
_SHOW = (
    "((show|read|give|tell) [me] [out|back]|list [out]|open [up]|display|view|check [out]|review|recite"
    "|(pull|bring) up|go (through|over)|(let me|can i|i want to|i'd like to|i need to) (see|hear|know)|tell me about)"
)
_THINGS = "[all] [the] (items|things|tasks|entries|contents)"
_WHAT_IS = (
    "(what's|what [else|all] (is|are|do i have|have i got|i have|did i put)|what (items|things) (are|do i have)"
    "|how many (items|things) (are|do i have)|(is there|do i have|have i got) anything)"
    " [there] [left|still|next|listed]"
)
_LATELY = "[[for] (today|this week)|[right] now|again|[back] to me|aloud|out loud]"
# What these stand for is in the conversation, or has to be looked up.
_POINTS_ELSEWHERE = re.compile(
    r"(?:to|of|for|it|this|that|these|those|them|him|her|me|us|all|(?:every|some|any|no)thing|both|more|what\w*)\b"
    r"|(?:an? |the |another |some |one )?(?:new |extra |more |following )?"
    r"(?:(?:item|thing|task|entry|stuff)s?\b|one$|new$)"
    r"|.*\b(?:ingredients|list|contact|from the|from my|above)\b",
    re.I,
)
# Only a model can tell "the school dates" from "the milk", "milk and eggs" from "fish and chips", or where "ironing to
# be" should have ended.
_NO_PLAIN_ITEM = re.compile(
    r"(?:the|my|our|your|his|their|each|every|any|an? \w+ to) "
    r"|.*(?:[;&]|\s\+|['’]s? |\b(?:and|n|plus|also|as|from|not|etc)\b)|.* (?:to|be|get|back|down|too|again|first|me)$",
    re.I,
)
_NOT_OURS = re.compile(
    r"\b(?:contacts?|mailing|e-?mail|mail|play|music|songs?|block|blocked|call|friends?|favou?rites?|alarms?|reminders?"
    r"|calendar|events?|appointments?|a|an|new|that|this|same|other|first|second|last|my|the|to|on|in|of"
    r"|playlists?|do|todo|me|your|our|another|some|any|one|fresh|blank|empty|by|for|with|and|it|them)\b",
    re.I,
)
_FOR_THE_SHOPS = ("shopping", "groceries")
_EVERYONE_HAS = (tasks.DEFAULT_LIST, *_FOR_THE_SHOPS)
_IN_HAND_SECONDS = 600
_COMMA = re.compile(r"(?:(?<!\d),|,(?!\d))\s*(?:and\s+)?", re.I)


def _list_argument(name: str | None) -> dict[str, Any] | None:
    if name is None:
        return {}
    ours = tasks.list_name(name[:60]) == tasks.DEFAULT_LIST or not _NOT_OURS.search(name)
    return {"list": name} if ours and len(name.split()) <= 3 and len(name) <= 60 else None


# Before `_add`, which takes "the list" for the to-do list.
@plugin.reflex("tasks_add", f"{_ADD} {{item}} {_TO} the list [too|as well]")
async def _add_to_the_list_in_hand(ctx: Context, item: str) -> dict[str, Any] | None:
    latest = await ctx.db.row(
        "SELECT list FROM tasks WHERE changed > ? AND NOT marked ORDER BY changed DESC, id DESC LIMIT 1",
        (ctx.now().timestamp() - _IN_HAND_SECONDS,),
    )
    return await _add(ctx, item, latest["list"] if latest else None)


@plugin.reflex(
    "tasks_add",
    f"{_WANT} {_ADD} {{item}} {_TO} {_LIST}",
    f"i (need|want) {{item}} [to be] (added|put) {_TO} {_LIST}",
    f"update {_LIST} with {{item}}",
    f"add to {_LIST} {{item}}",
)
async def _add(ctx: Context, item: str, name: str | None = None) -> dict[str, Any] | None:
    if (where := _list_argument(name)) is None or _POINTS_ELSEWHERE.match(item):
        return None
    if re.fullmatch(r"(?:for )?(?:today|tomorrow|now)", item, re.I):
        return None
    # In "Dune to my books to read list", the list's name begins before the last "to".
    if name and re.search(rf" {_TO} ", item, re.I) and not await _exists(ctx, name):
        return None
    if quoted := re.fullmatch(r'["“]([^"“”]+)["”]', item):
        return {"title": quoted[1], **where}
    parts = _COMMA.split(item)
    if any(_NO_PLAIN_ITEM.match(part) for part in parts):
        return None
    if len(parts) > 1:
        # After one comma there may be a remark, as in "eggs, large".
        several = len(parts) > 2 and all(0 < len(part.split()) <= 3 for part in parts) and not mentions_time(item)
        return {"title": parts[0], "more_titles": parts[1:], **where} if several else None
    if deadline := re.fullmatch(r"(.+?) (?:by|due) (.+)", item):
        try:
            return {"title": deadline[1], "due": deadline[2], **where} if tasks.due_date(ctx, deadline[2]) else None
        except ToolError:
            if mentions_time(deadline[2]):
                return None
    return None if mentions_time(item) else {"title": item, **where}


@plugin.reflex("tasks_add", f"{_ADD} {{item}} {_TO} {_LIST} [for] (today|tonight)")
async def _add_for_today(ctx: Context, item: str, name: str | None = None) -> dict[str, Any] | None:
    args = await _add(ctx, item, name)
    return {**args, "due": "today"} if args and not {"due", "more_titles"} & set(args) else None


@plugin.reflex("tasks_add", f"{_ADD} {{item}} {_TO} [my|the|our] {{name}}")
async def _add_to_the_shopping(ctx: Context, item: str, name: str) -> dict[str, Any] | None:
    return await _add(ctx, item, name) if name.lower() in _FOR_THE_SHOPS else None


@plugin.reflex(
    "tasks_start_list",
    f"{_WANT} [{_MAKE}] [me] [a|an] {_NEW} [{{name}}] (list|checklist) [for me]",
    f"{_WANT} [{_MAKE}] [me] [a|an] {_NEW} list (for|of) [my|the] {{name}}",
    f"{_WANT} {_MAKE} [me] [a|an] [{_NEW}] list (called|named|titled) {{name}}",
    f"{_WANT} {_START} [me] [a|an|my] [{{name}}] (list|checklist) [for me]",
    f"{_WANT} {_START} [me] a list (for|of) [my|the] {{name}}",
    f"{_WANT} (make|create) [me] [a|another] list [for me]",
)
async def _start(ctx: Context, name: str | None = None) -> dict[str, Any] | None:
    if name and mentions_time(name):
        return None
    return _list_argument(name and name.strip('"“”'))


# "Make a packing list" may be asking for ideas.
@plugin.reflex("tasks_start_list", f"{_WANT} (make|create) [me] [a|my] {{name}} list [for me]")
async def _start_a_usual_one(ctx: Context, name: str) -> dict[str, Any] | None:
    return {"list": name} if tasks.list_name(name[:60]) in _EVERYONE_HAS else None


@plugin.reflex(
    "tasks_list",
    f"[{_SHOW}] {_WHAT_IS} (on|in) {_MY_LIST} {_LATELY}",
    f"({_SHOW}|what are) ({_THINGS}|everything) [that are|i have] (on|in|of|from) {_MY_LIST} {_LATELY}",
    f"({_SHOW}|what are) [all [of]] {_MY_LIST} {_LATELY}",
    f"(what is|what's) my [{{name}}] list {_LATELY}",
    f"what does {_MY_LIST} (contain|say|look like|have on it)",
    f"(do i have|have i (got|made)|did i (make|create)|is there) (a|any) [{{name}}] (list|lists) {_LATELY}",
    "my [{name}] (list|lists)",
    "what do i [still] (have|need) to (do|get done)",
)
async def _show(ctx: Context, name: str | None = None) -> dict[str, Any] | None:
    where = _list_argument(name)
    return where if not where or await _exists(ctx, name) else None


@plugin.reflex("tasks_list", f"(is|are|do i have|did i (put|add)) {{item}} [already] (on|in|to) {_MY_LIST}")
async def _show_whether(ctx: Context, item: str, name: str | None = None) -> dict[str, Any] | None:
    return None if _POINTS_ELSEWHERE.match(item) or len(item.split()) > 2 or not name else await _show(ctx, name)


@plugin.reflex(
    "tasks_list",
    f"[{_SHOW}] (what|which|how many) [all|kind of|kinds of] (list|lists)"
    " ((do|did|have) i [currently] [have|got|make|made|create|created]|i [currently] have [made|created]|are there"
    " |are (available|saved|open)) [saved|available|[right] now]",
    f"({_SHOW}|what are) [all [of]] [the (names|name|titles) of [all]] (my|the) [current|saved|available|existing]"
    " lists [[that] i have [made|created|saved|available]]",
    f"({_SHOW}|what are) my list names",
)
async def _show_all(ctx: Context) -> dict[str, Any] | None:
    return {}


@plugin.reflex("tasks_list", "(what's in|what is in|show [me]) (my|the) backlog")
async def _show_backlog(ctx: Context) -> dict[str, Any] | None:
    return {"state": "backlog"}


@plugin.reflex(
    "tasks_complete",
    "mark {task} [as] (done|complete|completed|finished)",
    "(tick|check|cross) off {task}",
    "(tick|check|cross) {task} off [(my|the) [{name}] list]",
)
async def _complete(ctx: Context, task: str, name: str | None = None) -> dict[str, Any] | None:
    if _POINTS_ELSEWHERE.match(task) or _list_argument(name) is None:
        return None
    found = await _called(ctx, task, name)
    return {"task": str(found.id)} if found else None


@plugin.reflex("tasks_complete", "(i've|i have) {deed} [so] (tick|check|cross) (it|that) off [(my|the) list]")
async def _complete_what_was_done(ctx: Context, deed: str) -> dict[str, Any] | None:
    """Here "got the milk" is "milk" and "paid the bill" is "pay the bill". "Sold the car" is not "wash the car"."""
    verb, _, thing = deed.rstrip(",").removesuffix(" so").rstrip(",").partition(" ")
    if not re.search(r"[^\W\d]", thing):
        return None
    waiting = [task for task in await tasks.on_list(ctx, None, "open") if is_named(thing, task.title)]
    same_deed = rf"{re.escape(verb[:2])}\w* {re.escape(thing)}"
    if len(waiting) == 1 and re.fullmatch(same_deed, waiting[0].title, re.I):
        return {"task": str(waiting[0].id)}
    return await _complete(ctx, thing)


@plugin.reflex("tasks_complete", "[i|i've|i have|we|we've] [just] (got|bought|picked up) the {thing}")
async def _complete_what_was_bought(ctx: Context, thing: str) -> dict[str, Any] | None:
    found = await _called(ctx, f"the {thing}")
    return {"task": str(found.id)} if found and found.list in _FOR_THE_SHOPS else None


@plugin.reflex("tasks_delete", "(take|remove|delete|drop) {thing} (off [of]|from) (my|the|our) [{name}] list")
async def _remove(ctx: Context, thing: str, name: str | None = None) -> dict[str, Any] | None:
    found = None if _list_argument(name) is None else await _called(ctx, thing, name)
    return {"task": str(found.id)} if found else None


@plugin.reflex("tasks_clear", "(clear [out]|empty|wipe) (my|the|our) {name} list")
async def _clear(ctx: Context, name: str) -> dict[str, Any] | None:
    where = _list_argument(name)
    return where if where and await tasks.on_list(ctx, name, "open") else None


async def _called(ctx: Context, title: str, name: str | None = None) -> tasks.Task | None:
    """The one open task whose number or whole title that is."""
    waiting, number = await tasks.on_list(ctx, name, "open"), tasks.number_in(title)
    found = [task for task in waiting if task.id == number or is_whole(title, task.title)]
    return found[0] if len(found) == 1 else None


async def _exists(ctx: Context, spoken: str | None) -> bool:
    name = tasks.list_name(spoken)
    known = name in (*_EVERYONE_HAS, *await tasks.empty_lists(ctx))
    return known or bool(await ctx.db.row("SELECT 1 FROM tasks WHERE list = ?", (name,)))
