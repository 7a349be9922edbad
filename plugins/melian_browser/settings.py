"""[plugins.browser], which is optional."""

from pydantic import BaseModel, Field

from melian.sdk.network.addresses import AddressRule, Hosts


class Settings(BaseModel):
    allow_hosts: Hosts = []
    public_hosts: Hosts = []
    post_hosts: Hosts = []
    chromium: str = ""
    sandbox: bool = True
    page_seconds: float = Field(default=20, gt=0, le=600)
    idle_minutes: float = Field(default=10, gt=0, le=1_440)
    download_mb: float = Field(default=100, gt=0, le=10_000)

    @property
    def address_rule(self) -> AddressRule:
        return AddressRule(self.allow_hosts, "plugins.browser.allow_hosts")
