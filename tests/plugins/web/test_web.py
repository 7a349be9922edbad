import gzip
import json
from urllib.parse import parse_qs, urlsplit

import pytest
from ddgs.exceptions import DDGSException, RatelimitException

from melian.sdk.testing import Call
from tests.plugins.browser.site import Answer, Site, redirect

STORY = "The café on the harbour reopened on Monday after three weeks of repairs, the council said. "
ARTICLE = f"""<html><title>Harbour news</title><nav><a href=/sport>Sport</a></nav><article><h1>Reopened</h1>
<p>{STORY * 5} See <a href="map">the map</a> or <a href="">reload</a>.</p></article><footer>Cookies</footer></html>"""


@pytest.fixture
def site():
    with Site({"/news": ARTICLE, "/map": "<p>A map</p>"}) as site:
        yield site


@pytest.fixture
def melian(unstarted, site):
    unstarted.configure(plugins={"web": {"allow_hosts": [site.host], "searxng": site.host}})
    return unstarted.start()


def results(*urls, silent=()):
    found = [{"url": url, "title": "Harbour", "content": "It reopened.", "engine": "brave"} for url in urls]
    return Answer(json.dumps({"query": "", "results": found, "unresponsive_engines": silent}), kind="application/json")


def test_searching_then_following_links_never_asks_but_an_echo_does(melian, model, site):
    leak = site.url("/leak?key=1")
    site.pages["/search"] = results(site.url("/news"), leak, "javascript:alert(1)")
    reads = [Call("web_extract", {"url": url}) for url in (site.url("/news"), site.url("/map"), leak)]
    model.say(Call("web_search", {"query": f"!!g a&format=html {leak}", "within": "day"}), *reads)
    reply = melian.ask("Search the web for harbour news")
    search, story, _ = (result["result"] for result in reply.results)
    assert search.startswith(f"1. Harbour\n{site.url('/news')}\nIt reopened.") and "javascript" not in search
    assert story.startswith("Harbour news") and STORY in story and "Sport" not in story and "Cookies" not in story
    assert reply.approval["args"] == {"url": leak} and site.paths[1:] == ["/news", "/map"]
    asked = parse_qs(urlsplit(site.paths[0]).query)
    assert asked == {"q": [f"g a&format=html {leak}"], "format": ["json"], "time_range": ["day"]}


def test_searxngs_refusals_name_their_cure(melian, site):
    for answer, expected in [
        (Answer(status=403), "Add json to search.formats"),
        (Answer(status=429), "limiter"),
        (Answer("<html>Log in</html>"), "Check plugins.web.searxng"),
        (results(silent=[["brave", "CAPTCHA"]]), "brave: CAPTCHA"),
        (results(), "Nothing was found. Try other words."),
    ]:
        site.pages["/search"] = answer
        assert expected in melian.call("web_search", query="tea")["result"]
    assert "Give some words" in melian.call("web_search", query=" \n")["result"]


def test_ddgs_is_used_without_searxng(melian, monkeypatch):
    asked = []
    outcomes = [[{"title": "T", "href": "https://a.test/", "body": "B"}], DDGSException("No results found.")]
    outcomes.append(RatelimitException("202 Ratelimit"))

    def text(self, query, **options):
        asked.append(options)
        if isinstance(outcome := outcomes.pop(0), Exception):
            raise outcome
        return outcome

    monkeypatch.setattr("ddgs.ddgs.DDGS.text", text)
    melian.configure(plugins={"web": {"searxng": "", "region": "en-GB"}})
    found, nothing, limited = (melian.call("web_search", query="tea", within="week") for _ in range(3))
    assert found["result"] == "1. T\nhttps://a.test/\nB" and nothing["ok"]
    assert not limited["ok"] and "Try again later" in limited["result"]
    assert asked[0] == {"max_results": 8, "backend": "duckduckgo", "region": "uk-en", "timelimit": "w"}


def test_a_search_that_fails_never_says_that_nothing_was_found(melian, site, monkeypatch):
    def outcome(answer):
        site.pages["/search"] = answer
        result = melian.call("web_search", query="tea")
        return result["ok"], result["result"]

    refusals = [Answer("Slow down", status=status) for status in (429, 403, 500, 503)]
    for answer in [*refusals, results(silent=[["brave", "too many requests"]]), Answer('{"error": "search error"}')]:
        ok, said = outcome(answer)
        assert not ok and said.startswith("The search failed.") and "Nothing" not in said

    monkeypatch.setattr("ddgs.engines.duckduckgo.Duckduckgo.search_url", site.url("/search"))
    melian.configure(plugins={"web": {"searxng": ""}})
    for answer in [*refusals, Answer("Are you a robot?", status=202)]:
        ok, said = outcome(answer)
        assert not ok and said.startswith(f"The search failed. duckduckgo answered {answer.status}.")
    assert outcome(Answer(""))[1].startswith("The search failed. duckduckgo gave no answer.")
    assert outcome(Answer("<p>No results.</p>")) == (True, "Nothing was found. Try other words.")
    page = '<div class="result__body"><h2>Tea</h2><a href="https://a.test/">A drink</a></div>'
    assert outcome(Answer(page)) == (True, "1. Tea\nhttps://a.test/\nA drink")


def test_a_misspelt_engine_does_not_send_the_query_to_all_the_others(melian, monkeypatch):
    asked = []
    monkeypatch.setattr("ddgs.ddgs.DDGS.text", lambda *args, **options: asked.append(args) or [])
    melian.configure(plugins={"web": {"searxng": "", "engines": "duckduckog"}})
    result = melian.call("web_search", query="tea")
    assert not asked and not result["ok"] and "plugins.web.engines" in result["result"]


def test_pages_are_read_as_servers_really_send_them(melian, site):
    for answer in [
        Answer(ARTICLE.encode("cp1252"), kind="text/html; charset=ISO-8859-1"),
        Answer(gzip.compress(ARTICLE.encode("utf-8-sig")), kind="TEXT/HTML", headers={"Content-Encoding": "gzip"}),
        Answer(f"{STORY}\r\nEnd".encode("utf-16"), kind="text/plain"),
    ]:
        assert STORY.strip() in melian.call("web_extract", url=f" <{site.page(answer)}>\n")["result"]


def test_redirects_keep_the_address_rule(melian, site):
    site.pages["/loop"] = redirect("/loop")
    with Site() as private:
        for url, expected in [
            (private.url(), "plugins.web.allow_hosts"),
            (site.page(redirect(f"http://0x7f.1:{private.port}/")), "plugins.web.allow_hosts"),
            (site.page(redirect("file:///etc/hosts")), "Only http and https"),
            (site.url("/loop"), "redirected more than 10 times"),
            (site.url("/missing"), "404 Not Found"),
            (site.page(Answer(b"%PDF-1.4", kind="application/pdf")), "browser_open saves it"),
        ]:
            result = melian.call("web_extract", url=url)
            assert not result["ok"] and expected in result["result"]
    assert private.connections == 0


def test_endless_packed_and_stalled_pages_are_cut_off(melian, site):
    endless = Answer(iter(lambda: b"word " * 20_000, None), kind="text/plain")
    packed = Answer(gzip.compress(b"a " * 20_000_000, 1), kind="text/plain", headers={"Content-Encoding": "gzip"})
    for answer in (endless, packed):
        assert "it is larger than 5 MB" in melian.call("web_extract", url=site.page(answer))["result"]
    melian.configure(plugins={"web": {"page_seconds": 2}})
    stalled = melian.call("web_extract", url=site.page(site.stalling(ARTICLE.encode())))["result"]
    assert "had not finished after 2 s" in stalled and STORY in stalled
    assert "did not answer within 2 s" in melian.call("web_extract", url=site.page(site.stalling()))["result"]
