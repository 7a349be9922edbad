"""[plugins.web], which is optional."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from melian.sdk import Context, ToolError
from melian.sdk.network.addresses import Hosts, site_of, web_url


def _search_address(text: str) -> str:
    """From the instance's home page, or from a search copied out of the address bar."""
    if not text.strip():
        return ""
    try:
        url = web_url(text if "://" in text else f"http://{text.strip()}" if ":" in text else text)
    except ToolError as error:
        raise ValueError(str(error).rstrip(".")) from None
    return url.partition("?")[0].partition("#")[0].rstrip("/").removesuffix("/search") + "/search"


class Settings(BaseModel):
    searxng: Annotated[str, AfterValidator(_search_address)] = ""
    engines: str = "duckduckgo"
    region: str = ""
    allow_hosts: Hosts = []
    public_hosts: Hosts = []
    page_seconds: float = Field(default=20, gt=0, le=600)

    @property
    def engine_names(self) -> list[str]:
        return self.engines.lower().replace(",", " ").split() or ["duckduckgo"]

    @property
    def service(self) -> str:
        """Where a search goes, in words for the owner."""
        if self.searxng:
            return f"your SearXNG at {site_of(self.searxng)}, and the engines behind it"
        if {"auto", "all"} & set(self.engine_names):
            return "several search engines"
        return ", ".join(self.engine_names).replace("duckduckgo", "DuckDuckGo")


WebContext = Context[Settings, None]
