"""Agent Skills: folders with a SKILL.md, which cost no tokens until one matches or is asked for."""

from collections.abc import AsyncIterator

from melian.sdk import Briefing, Context, Draft, Effect, Finding, Listing, Opening, Plugin, ToolResult, Verdict
from melian_skills import demands, matching, reading
from melian_skills.catalogue import Catalogue

SkillsContext = Context[None, Catalogue]

plugin = Plugin(
    "skills",
    summary="The assistant's installed skills",
    keywords="your skills, which skills do you, skills are installed",
    examples=["list the skills that you have installed"],
)


@plugin.setup
async def open_catalogue(ctx: SkillsContext) -> AsyncIterator[Catalogue]:
    yield Catalogue(ctx)


@plugin.tool(effect=Effect.READ)
async def skill_read(ctx: SkillsContext, name: str | None = None, file: str | None = None) -> ToolResult:
    """List the skills, or read one, or a file in its folder."""
    skills = await ctx.state.skills()
    return reading.read(skills, name, file) if name else ToolResult(reading.listed(skills))


@plugin.briefing
async def brief(ctx: SkillsContext, opening: Opening) -> Briefing | None:
    found = await matching.best(ctx.memory, await ctx.state.skills(), opening)
    return demands.briefing(*found, ctx.host.skill_folders[0]) if found else None


@plugin.reply_check
async def check(ctx: SkillsContext, draft: Draft) -> Verdict | None:
    skill = draft.note and (await ctx.state.skills()).get(draft.note)
    return demands.verdict(skill, draft) if skill else None


@plugin.command("list")
async def list_skills(ctx: SkillsContext) -> Listing:
    """List the skills, and any that cannot be read."""
    skills = await ctx.state.skills()
    rows = [{"name": each.name, "description": each.description, "path": str(each.folder)} for each in skills.values()]
    return Listing(rows, "\n".join([reading.listed(skills), *ctx.state.problems]))


@plugin.check
async def check_skills(ctx: SkillsContext) -> list[Finding]:
    skills = await ctx.state.skills()
    faults = [Finding(problem, "Put it right, or remove its folder.") for problem in ctx.state.problems]
    return [Finding(f"Skills: {', '.join(skills) or 'none'}"), *faults]
