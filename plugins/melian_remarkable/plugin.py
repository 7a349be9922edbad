"""Notebooks on a reMarkable tablet, or exported from one."""

from typing import Annotated

from melian.sdk import Effect, Finding, GiveUp, Plugin, RetryLater, ToolError, ToolResult, Wizard
from melian.sdk.text import count
from melian_remarkable.settings import RemarkableContext, Settings, is_tablet

Pages = Annotated[str, "such as 1-3,7 or last"]

plugin = Plugin(
    "remarkable",
    summary="Handwritten notebooks on the reMarkable",
    keywords="my remarkable, remarkable tablet",
    examples=["what did I scribble on my reMarkable?", "open the sketches in my e-ink notebook"],
    settings=Settings,
)


@plugin.tool(
    effect=Effect.READ,
    untrusted=True,
    examples={
        "show me page 3 of the Garden notebook on my reMarkable": {"notebook": "Garden", "pages": "3"},
        "which notebooks are on my reMarkable?": {},
    },
)
async def remarkable_view(ctx: RemarkableContext, notebook: str = "", pages: Pages = "") -> str | ToolResult:
    """Show a reMarkable notebook's pages as images. With no name, list the notebooks."""
    from melian_remarkable import reading, sources

    return await reading.view(ctx, notebook, pages) if notebook.strip() else await sources.listing(ctx)


@plugin.tool(
    effect=Effect.READ,
    untrusted=True,
    examples={
        "type up my handwritten Lectures notebook": {"notebook": "Lectures"},
        "read the last page of my Quick sheets": {"notebook": "Quick sheets", "pages": "last"},
    },
)
async def remarkable_ocr(ctx: RemarkableContext, notebook: str, pages: Pages = "") -> str:
    """Turn a reMarkable notebook's handwriting into text."""
    from melian_remarkable import reading

    return await reading.transcribe(ctx, notebook, pages)


@plugin.probe(seconds=60)
async def _has_a_source(ctx: RemarkableContext) -> None:
    """One is enough, since a tablet is often unplugged."""
    findings = await _reachable(ctx)
    if all(finding.cure for finding in findings):
        kind = RetryLater if all(finding.optional for finding in findings) else GiveUp
        raise kind(" ".join(finding.cure for finding in findings))


@plugin.check
async def _reachable(ctx: RemarkableContext) -> list[Finding]:
    from melian_remarkable.sources import notebooks_in

    findings = []
    for source in ctx.settings.source:
        try:
            findings.append(Finding(f"reMarkable: {count(len(await notebooks_in(source)), 'notebook')} in {source}"))
        except ToolError as error:
            findings.append(Finding(f"reMarkable: {source} cannot be read", str(error), optional=is_tablet(source)))
    return findings


@plugin.wizard
def _guide(wizard: Wizard) -> None:
    from melian_remarkable.wizard import guide

    guide(wizard)
