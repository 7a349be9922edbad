"""A page's readable article. It is found in a child process, which can be stopped and takes its memory with it."""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from urllib.parse import urljoin

from melian.sdk.errors import ToolError
from melian.sdk.processes import Json, run_worker, work_on_job
from melian.sdk.readers.blocks import Style, written
from melian.sdk.text import decode
from melian.sdk.text.charsets import declared_in

LARGEST_PAGE = 5_000_000
_STYLES = {"sup": Style.RAISED, "sub": Style.LOWERED}
_MOST_OUTPUT = 8 * LARGEST_PAGE


@dataclass(frozen=True)
class Article:
    title: str
    text: str
    """Markdown. Empty if the page has no words."""
    links: list[str]


async def read_article(html: bytes, url: str, *, charset: str | None, seconds: float) -> Article:
    """`charset` is what the server said, if anything. It needs trafilatura: see `require_extra`."""
    with suppress(ToolError):  # however it failed, the cure is the same
        job = {"url": url, "charset": charset}
        _, steps = await run_worker(__name__, job, data=html, seconds=seconds, most_bytes=_MOST_OUTPUT)
        if steps:
            return Article(**steps[0])
    raise ToolError(f"The page is too large or tangled to be read within {seconds:.0f} s. Try another source.")


def _extract(job: Json) -> Article:
    import trafilatura

    url, html = job["url"], decode(job["data"], job["charset"] or declared_in(job["data"]))
    tree = trafilatura.load_html(html if re.search("<html", html[:2_000], re.I) else f"<html><body>{html}</html>")
    if tree is None:
        return Article("", "", [])
    title, links = " ".join((tree.findtext(".//title") or "").split())[:300], []
    with suppress(ValueError):
        url = urljoin(url, next(iter(tree.xpath("//base/@href")), ""))
    for anchor in tree.xpath("//a[@href]"):
        href = anchor.attrib.pop("href").strip()
        anchor.tag = "span"  # unless it leads to another page
        with suppress(ValueError):
            if not href.startswith("#") and (link := urljoin(url, href)).startswith(("http://", "https://")):
                anchor.tag, anchor.attrib["href"] = "a", link
                links.append(link)
    for each in tree.xpath("//sup[not(*)] | //sub[not(*)] | //s[not(*)] | //strike[not(*)] | //del[not(*)]"):
        style = _STYLES.get(each.tag, Style.STRUCK)
        each.tag, each.text = "span", written([(each.text or "", style)]) + " " * (style is Style.STRUCK)
    text = trafilatura.extract(tree, output_format="markdown", include_links=True, include_comments=False)
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.rstrip, (text or trafilatura.html2txt(tree)).splitlines())))
    shown = set(re.findall(r"\]\(<?((?:[^\s<>()]|\([^\s<>()]*\))+)", text))
    return Article(title, text, [link for link in links if link in shown])


if __name__ == "__main__":
    work_on_job(lambda job: [asdict(_extract(job))], str)
