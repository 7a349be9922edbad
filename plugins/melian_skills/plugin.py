"""Agent Skills: folders with a SKILL.md, which cost no tokens until one matches or is asked for."""

from collections.abc import AsyncIterator, Mapping

from melian.sdk import Briefing, Context, Draft, Effect, Finding, Listing, Opening, Plugin, ToolError, Verdict
from melian.sdk.text import plain_words, shorten
from melian_skills import demands, matching, recollection
from melian_skills.catalogue import Catalogue
from melian_skills.skill import Skill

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
async def skill_read(ctx: SkillsContext, name: str | None = None, file: str | None = None) -> str:
    """List the skills, or read one, or a file in its folder."""
    skills = await ctx.state.skills()
    if not name:
        return _listed(skills)
    if (skill := skills.get("-".join(plain_words(name.replace("_", " "))))) is None:
        raise ToolError(f"There is no skill {shorten(name, 64)}. There are: {', '.join(skills) or 'none'}.")
    return skill.read(file) if file else skill.body


@plugin.briefing
async def brief(ctx: SkillsContext, opening: Opening) -> Briefing | None:
    if not (found := await matching.best(ctx.memory, await ctx.state.skills(), opening)):
        return None
    skill, question = found
    remembered = await recollection.remembered(ctx.memory, question) if skill.then_lookup else []
    return demands.briefing(skill, question, remembered, ctx.host.skill_folders[0])


@plugin.reply_check
async def check(ctx: SkillsContext, draft: Draft) -> Verdict | None:
    skill = draft.note and (await ctx.state.skills()).get(draft.note)
    return demands.verdict(skill, draft) if skill else None


@plugin.command("list")
async def list_skills(ctx: SkillsContext) -> Listing:
    """List the skills, and any that cannot be read."""
    skills = await ctx.state.skills()
    rows = [{"name": each.name, "description": each.description, "path": str(each.folder)} for each in skills.values()]
    return Listing(rows, "\n".join([_listed(skills), *ctx.state.problems]))


@plugin.check
async def check_skills(ctx: SkillsContext) -> list[Finding]:
    skills = await ctx.state.skills()
    faults = [Finding(problem, "Put it right, or remove its folder.") for problem in ctx.state.problems]
    return [Finding(f"Skills: {', '.join(skills) or 'none'}"), *faults]


def _listed(skills: Mapping[str, Skill]) -> str:
    lines = [f"- {skill.name}: {shorten(skill.description, 200)}" for skill in skills.values()]
    return "\n".join(lines) or "There are no skills. Put a folder with a SKILL.md in skills/ in Melian's home."
