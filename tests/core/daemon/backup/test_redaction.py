import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field, SecretStr

from melian.agent.tools.registry import Registry
from melian.config.loading import load
from melian.daemon.backup.redaction import distinctive, looks_secret, redact
from melian.daemon.plugins.installed import installed
from melian.daemon.plugins.manager import Plugins
from melian.sdk import Plugin

CONFIG = """# Sam's settings
[user]
name = "Sam #1"
[budget]
daily_tokens = 1000
[[models.light]]
model = "openai/Qwen2.5-Coder-7B-Instruct-GGUF"
api_base = "https://sam:hush01@example.com/v1?key=hush02&version=2"
api_key = "hush03"  # was hush03
# api_key = "hush04"
[web]
token = "keyring:web"
[telemetry]
endpoint = "http://127.0.0.1:1"
headers = { x-team = "hush05" }
[plugins.email]
channel = { owner = ["sam@example.com"], secret_address = "hush06@example.com" }
[[plugins.email.accounts]]
address = "me@example.com"
backend = "gmail"
client = '{"installed": "hush07"}'
token = "hush08"
[plugins.mcp.servers.local]
command = "server"
args = ["--api-key", "hush09", "--token=hush10", "postgres://u:hush11@db/x", "--verbose"]
env = { ANYTHING = "hush12", TZ = "America/Los_Angeles" }
[plugins.mcp.servers.remote]
url = "https://example.com/hush13/mcp"
headers = { Authorization = "Bearer hush14-abcdef" }
[plugins.gone]
clientSecret = "hush15"
accessToken = "hush16"
hook = "https://example.com/services/hush17AAbbCCddEEffGGhh1234"
colour = "red"
[plugins.third]
handshake = "hush18"
pin = 987654
"""


class Third(BaseModel):
    handshake: SecretStr
    pin: int = Field(gt=0)


def test_every_literal_secret_goes_and_the_rest_still_loads(tmp_path):
    found = redact(CONFIG, installed() | {"third": Plugin("third", "", settings=Third)})
    assert "hush" not in found.text
    assert "987654" not in found.text
    for kept in (
        "# Sam's settings",
        "Sam #1",
        "= 1000",
        "Instruct-GGUF",
        "version=2",
        "keyring:web",
        "--verbose",
        "red",
    ):
        assert kept in found.text
    (path := tmp_path / "config.toml").write_text(found.text)
    config = load(path)
    Plugins(Registry(), None, path).check(config)
    assert [name for name, table in config.plugins.items() if "enabled" in table] == ["third"]
    assert "plugins.email.channel.secret_address" in found.literal
    assert "hush14-abcdef" in distinctive(found, [])
    assert "America/Los_Angeles" not in distinctive(found, [])


@given(st.text(st.characters(codec="ascii", min_codepoint=32, max_codepoint=126, exclude_characters="'")))
def test_a_key_goes_whatever_is_in_it(rest):
    text = redact(f"[web]\ntoken = 'hush{rest}' # {rest}\nport = 1\n", {}).text
    assert tomllib.loads(text) == {"web": {"token": "env:ENTER_AGAIN_web_token", "port": 1}}


@pytest.mark.parametrize(
    "text",
    ["Wifi password: hunter2", "The password for the NAS is tulip", "OPENAI_API_KEY=abc", "use ghp_" + "a1" * 18],
)
def test_prose_that_gives_a_secret_away(text):
    assert looks_secret(text)


@pytest.mark.parametrize(
    "text", ["Keeps passwords in Bitwarden", "The key point is speed", "Deployed " + "3f2a" * 10, "Spin class is at 6"]
)
def test_prose_that_does_not(text):
    assert not looks_secret(text)


@pytest.mark.parametrize(
    ("value", "reference"),
    [("Bearer keyring:tracker", "keyring:tracker"), ("Basic file:/key", "file:/key"), ("Bearer ${KEY}", "env:KEY")],
)
def test_a_header_that_only_names_its_secret_is_kept(value, reference):
    config = f'[plugins.mcp.servers.tracker.headers]\nAuthorization = "{value}"\n'
    found = redact(config, {})
    assert (found.text, found.literal, list(found.references.values())) == (config, [], [reference])
