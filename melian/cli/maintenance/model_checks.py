"""What `melian doctor` finds by trying each model."""

from contextlib import suppress
from datetime import datetime

from melian.config.home import Home
from melian.config.schema import EMBEDDED_PREFIX, Backend, Config
from melian.models import embedded
from melian.models.providers.trial import try_out
from melian.models.routes import is_local
from melian.models.spending.prices import unpriced
from melian.sdk import Finding, MelianError
from melian.store import model_use
from melian.store.inspection import reading


def model(home: Home, config: Config, tier: str, backend: Backend) -> list[Finding]:
    name = f"{backend.model} ({tier})"
    if backend.embedded and not embedded.find(file := backend.model.removeprefix(EMBEDDED_PREFIX)):
        if file.startswith(("/", "~")):
            return [Finding(f"{name} is not a GGUF file that can be read.", f"Correct models.{tier} in config.toml.")]
        return [Finding(f"{name} is not downloaded yet.", "`melian setup` or your first message fetches it.", True)]
    if not is_local(backend) and (key := _spent(home, config)):
        cure = f"It renews at midnight, or you can raise budget.{key} in config.toml."
        return [Finding(f"{name} was not tried, since today's budget is spent.", cure, True)]
    outcome = try_out(backend, config)
    usual = f"Check its name, api_base and api_key under [[models.{tier}]], or run `melian setup`"
    cure = outcome.cure or usual * outcome.failed
    found = [Finding(f"{name} {outcome.text}.", cure and f"{cure}.", bool(cure) and not outcome.failed)]
    if not outcome.failed and (sides := unpriced(backend)):
        keys = " and ".join(f"{side}_usd_per_million" for side in sides)
        cure = f"Set {keys} under [[models.{tier}]], or run `melian setup`."
        found.append(Finding(f"{name} answers. Its price is not known, so it counts at a cautious one.", cure, True))
    return found


def _spent(home: Home, config: Config) -> str | None:
    """The limit that today's calls have reached."""
    midnight = datetime.now(config.user.zone).replace(hour=0, minute=0, second=0, microsecond=0)
    usd, tokens = 0.0, 0
    with suppress(MelianError), reading(home.database) as db:  # a new home has none; another check reports damage
        spent = model_use.totals_since(db, midnight.timestamp())
        usd, tokens = spent["cost"], spent["input_tokens"] + spent["output_tokens"]
    if usd >= config.budget.daily_usd:
        return "daily_usd"
    return "daily_tokens" if tokens >= config.budget.daily_tokens else None
