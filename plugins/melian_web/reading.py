"""Reads a page without a browser."""

from melian.sdk import ToolError, ToolResult, require_extra
from melian.sdk.fetching import fetch
from melian.sdk.fetching.articles import LARGEST_PAGE, Article, read_article
from melian.sdk.network.addresses import AddressRule, destination, is_private_host, not_echoed, site_of
from melian.sdk.text import decode, is_binary, shorten, whole_characters
from melian_web.settings import WebContext

_ACCEPT = "text/html,application/xhtml+xml,text/plain;q=0.9,*/*;q=0.5"


async def extract(ctx: WebContext, url: str) -> ToolResult:
    require_extra("web", "trafilatura")
    rule = AddressRule(ctx.settings.allow_hosts, "plugins.web.allow_hosts")
    seconds = min(ctx.settings.page_seconds, ctx.host.tool_seconds / 2)
    page = await fetch(url, rule, seconds=seconds, most_bytes=LARGEST_PAGE, accept=_ACCEPT)
    if is_binary(page.body[:4_096]) or page.body.startswith(b"%PDF") or page.kind.startswith(("image/", "audio/")):
        raise ToolError(f"That is a file ({shorten(page.kind, 80) or 'binary'}), not a page. browser_open saves it.")
    body = whole_characters(page.body) if page.cut else page.body
    if "html" in page.kind or (not page.kind and page.body.lstrip().startswith(b"<")):
        article = await read_article(body, page.url, charset=page.charset, seconds=ctx.host.tool_seconds * 0.45)
    else:
        article = Article("", decode(body, page.charset), [])
    cut = page.cut and f"[This is only the start of the page: {page.cut}.]"
    text = article.text.strip() or "[The page has no text. If it needs scripts, try browser_open.]"
    own = is_private_host(*destination(page.url), ctx.settings.allow_hosts, ctx.settings.public_hosts)
    return ToolResult(
        "\n".join(filter(None, [article.title, shorten(page.url, 300), cut])) + f"\n\n{text}",
        receipt=f"Read a page on {site_of(page.url)}.",
        links=not_echoed(article.links, [url, page.url]),
        public=not (own or ctx.caller.private_link),
    )
