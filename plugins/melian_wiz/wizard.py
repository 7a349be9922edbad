"""`melian setup wiz`: stores the key that newer firmware wants."""

from melian.sdk import MelianError, Wizard
from melian.sdk.secrets import read_secret
from melian.sdk.wizard import ask_until_valid, secret_reference
from melian_wiz.settings import is_signing_key


def guide(wizard: Wizard) -> None:
    wizard.say("Newer bulbs obey only with the udp_signing_key from the WiZ app's export for local integration.")
    if key := ask_until_valid(wizard, "The signing key, or nothing to leave it as it is", _key, "", secret=True):
        wizard.save(wizard.table | {"signing_key": secret_reference(wizard, "wiz", key)})
    wizard.say("Next, say “find my WiZ bulbs”, or run `melian wiz discover` and `melian wiz add`.")


def _key(answer: str) -> str:
    if (key := answer.strip('"')) and not is_signing_key(read_secret(key)):
        raise MelianError("A signing key is 32 hex digits, and that is not.")
    return key
