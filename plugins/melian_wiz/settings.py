import re
from ipaddress import IPv4Address

from pydantic import BaseModel, Field, SecretStr

from melian.sdk import Context

BRAND = "WiZ"


class Settings(BaseModel):
    broadcast: IPv4Address = IPv4Address("255.255.255.255")
    port: int = Field(38899, gt=0, lt=65536)
    signing_key: SecretStr | None = None
    timeout_seconds: float = Field(2, gt=0, le=60)


WizContext = Context[Settings, None]


def is_signing_key(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-fA-F]{32}", text))
