import threading

from melian.sdk.testing import Call
from tests.support.health import reaches

SEARCH = Call("pubmed_search", {"query": "melatonin"})
THROTTLED = '{"error":"API rate limit exceeded","api-key":"s3cret","count":"4","limit":"3"}'


def test_results_are_ranked_by_evidence_and_a_retracted_one_comes_last(melian, ncbi):
    kinds = ["Case Reports", "Practice Guideline", "Review", "Clinical Trial, Phase II", "Randomized Controlled Trial"]
    ncbi.add(1, "Aspirin", "Systematic Review", "Retracted Publication")
    for pmid, kind in enumerate([*kinds, "Meta-Analysis", "Systematic Review"], 2):
        ncbi.add(pmid, "Aspirin" + " rare" * (pmid < 4), kind)
    found = [line for line in melian.call("pubmed_search", query="aspirin")["result"].splitlines() if "PMID" in line]
    assert [line.partition(":")[0] for line in found] == [f"PMID {pmid}" for pmid in (8, 7, 6, 5, 4, 3)]
    ncbi.add(1, "Aspirin rare", "Systematic Review", "Retracted Publication")
    assert melian.call("pubmed_search", query="rare")["result"].split("\n\n")[-1].startswith("PMID 1: RETRACTED")


def test_a_record_is_read_without_its_references(melian, ncbi):
    assert melian.call("pubmed_detail", pmid="PMID: 12076414")["result"] == (
        "PMID 12076414: Melatonin for jet lag [systematic review; The Sleep Group; J Tests 2019; "
        "doi:10.1000/test.12076414; PMC8958662]\n"
        "METHODS: Ten trials.\nCONCLUSIONS: Doses of 0.5 to 5 mg of melatonin help."
    )
    assert "no paper" in melian.call("pubmed_detail", pmid="5")["result"]
    assert "is a number" in melian.call("pubmed_detail", pmid="5&db=x")["result"]
    assert "has nothing" in melian.call("pubmed_search", query="zebra")["result"]


def test_full_text_comes_by_section_or_says_why_not(melian, ncbi):
    ncbi.add(7, "Closed")
    assert "not in PubMed Central" in melian.call("pubmed_fulltext", pmid="7")["result"]
    assert "publisher withholds" in melian.call("pubmed_fulltext", pmid="12076414")["result"]
    ncbi.bodies["8958662"] = (
        "<body><sec><title>Methods</title><p>We looked.</p></sec><sec><title>Results</title><sec><title>Sleep</title>"
        "<p>It <b>improved</b>.</p><table><tr><td>dose</td><td><p>5</p></td></tr></table></sec></sec></body>"
    )
    assert melian.call("pubmed_fulltext", pmid="12076414", section="RESULT")["result"].endswith(
        "]\n\n## Results\nSleep\nIt improved.\ndose | 5"
    )
    assert "Methods, Results" in melian.call("pubmed_fulltext", pmid="12076414", section="x")["result"]


def test_it_asks_once_before_anything_goes_to_pubmed(melian, model, ncbi):
    several = [Call("pubmed_search", {"query": query}) for query in ("melatonin", "jet lag", "sleep")]
    model.say(several, "All right.")
    assert "“melatonin”" in melian.ask("go and look").approval["preview"]
    assert melian.ask("no").text == "All right." and not ncbi.requests

    model.say(several, "Found it.", SEARCH, "Again.")
    melian.ask("try again")
    assert [result["ok"] for result in melian.ask("yes").results] == [True] * 3
    melian.restart()
    assert melian.ask("and again").text == "Again."
    melian.command("pubmed", "ask-again")
    model.say(SEARCH)
    assert melian.ask("once more").approval


def test_lookups_overlap_and_keep_to_three_requests_a_second(melian, model, ncbi, agreed):
    ncbi.meeting = threading.Barrier(3)
    model.say([Call("pubmed_search", {"query": query}) for query in ("melatonin", "jet lag", "sleep")])
    assert [result["ok"] for result in melian.ask("go and look").results] == [True] * 3
    assert len(ncbi.times) == 6 and ncbi.times[-1] - ncbi.times[0] > 1
    assert {request["tool"] for request in ncbi.requests} == {"melian"}


def test_a_turn_may_read_five_full_texts(melian, model, ncbi, agreed):
    model.say([Call("pubmed_fulltext", {"pmid": f"x{number}"}) for number in range(6)])
    assert ["used up" in result["result"] for result in melian.ask("read them").results] == [False] * 5 + [True]


def test_faults_are_retried_or_named_and_never_show_the_key(melian, ncbi):
    melian.configure(plugins={"pubmed": {"api_key": "s3cret"}})
    outcomes = {
        "Melatonin for jet lag": [(429, {"Retry-After": "0"}, THROTTLED), (200, {}, THROTTLED)],
        "is limiting requests": [(429, {"Retry-After": "600"}, THROTTLED)],
        "answered 502": [(502, {"Retry-After": "0"}, "")] * 3,
        "refused the key": [(400, {}, '{"error":"API key invalid","api-key":"s3cret"}')],
        "could not be read": [(200, {}, "<html>")],
        "simpler terms": [(200, {}, '{"esearchresult": {"ERROR": "Search Backend failed"}}')],
    }
    for outcome, ncbi.faults in outcomes.items():
        result = melian.call("pubmed_search", query="melatonin")["result"]
        assert outcome in result and "s3cret" not in result
    ncbi.faults = [(200, {}, '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>')]
    assert "could not be read" in melian.call("pubmed_detail", pmid="1")["result"]


def test_a_refused_key_shows_in_the_status_until_a_search_works(melian, ncbi):
    ncbi.faults = [(400, {}, '{"error":"API key invalid"}')]
    assert not melian.call("pubmed_search", query="melatonin")["ok"]
    assert "plugins.pubmed.api_key" in reaches(melian, "pubmed", "needs login")
    assert melian.call("pubmed_search", query="melatonin")["ok"]
    reaches(melian, "pubmed", "running")


def test_a_search_that_fails_never_says_that_pubmed_has_nothing(melian, ncbi):
    one = (200, {}, '{"esearchresult": {"count": "1", "idlist": ["12076414"]}}')
    down = (200, {}, "<html><body>Down for maintenance</body></html>")
    for ncbi.faults in [
        [(429, {"Retry-After": "600"}, THROTTLED)],
        [(403, {}, "")],
        [(200, {}, '{"esearchresult": {"count": "3", "idlist": []}}')],
        [one, (200, {}, "<eFetchResult><ERROR>Cannot connect to the database</ERROR></eFetchResult>")],
        [one, (200, {}, "<PubmedArticleSet/>")],
        [one, down],
    ]:
        result = melian.call("pubmed_search", query="melatonin")
        assert not result["ok"] and result["result"].startswith("The search failed.")
    ncbi.faults = [down]
    assert "answered with an error" in melian.call("pubmed_detail", pmid="12076414")["result"]


def test_only_a_year_goes_out_as_the_year(melian, ncbi):
    result = melian.call("pubmed_search", query="melatonin", since_year=533380006)
    assert not result["ok"] and "since_year is a year" in result["result"] and not ncbi.requests
