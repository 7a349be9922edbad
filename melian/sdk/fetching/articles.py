"""A page's readable article. It is found in a child process, which can be stopped and takes its memory with it."""

import json
import math
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin

from melian.sdk import processes
from melian.sdk.errors import ToolError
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
    feed = json.dumps([url, charset, math.ceil(seconds * 2)]).encode() + b"\n" + html
    argv, env = processes.worker_command(__name__), processes.worker_environment()
    ended = await processes.run(argv, seconds=seconds, most_bytes=_MOST_OUTPUT, env=env, feed=feed)
    if ended.status != 0:
        raise ToolError(f"The page is too large or tangled to be read within {seconds:.0f} s. Try another source.")
    return Article(*json.loads(ended.output))


def _extract(html: str, url: str) -> tuple[str, str, list[str]]:
    import trafilatura

    tree = trafilatura.load_html(html if re.search("<html", html[:2_000], re.I) else f"<html><body>{html}</html>")
    if tree is None:
        return "", "", []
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
    return title, text, [link for link in links if link in shown]


if __name__ == "__main__":
    address, label, cpu_seconds = json.loads(sys.stdin.buffer.readline())
    processes.limit_worker(cpu_seconds)
    page = sys.stdin.buffer.read()
    json.dump(_extract(decode(page, label or declared_in(page)), address), sys.stdout)
