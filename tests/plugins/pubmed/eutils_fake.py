"""NCBI's E-utilities on loopback, as its documentation and its replies describe them."""

import json
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

from tests.support.serving import LoopbackServer

WITHHELD = "<!--The publisher of this article does not allow downloading of the full text in XML form.-->"


def record(pmid, title, *types, abstract="<AbstractText>It was studied.</AbstractText>", pmc=""):
    kinds = "".join(f"<PublicationType>{kind}</PublicationType>" for kind in ("Journal Article", *types))
    return f"""<PubmedArticle><MedlineCitation><PMID Version="1">{pmid}</PMID><Article>
      <Journal><JournalIssue><PubDate><MedlineDate>2019 Nov-Dec</MedlineDate></PubDate></JournalIssue>
        <Title>Journal of Tests</Title><ISOAbbreviation>J Tests</ISOAbbreviation></Journal>
      <ArticleTitle>{title}</ArticleTitle><Abstract>{abstract}</Abstract>
      <AuthorList><Author><CollectiveName>The Sleep Group</CollectiveName></Author></AuthorList>
      <PublicationTypeList>{kinds}</PublicationTypeList></Article></MedlineCitation>
      <PubmedData><ArticleIdList><ArticleId IdType="pubmed">{pmid}</ArticleId>
        <ArticleId IdType="doi">10.1000/test.{pmid}</ArticleId>{pmc and f'<ArticleId IdType="pmc">{pmc}</ArticleId>'}
      </ArticleIdList><ReferenceList><Reference><ArticleIdList><ArticleId IdType="pmc">PMC999</ArticleId>
        <ArticleId IdType="doi">10.1000/other</ArticleId></ArticleIdList></Reference></ReferenceList></PubmedData>
    </PubmedArticle>"""


class Eutils(LoopbackServer):
    def __init__(self):
        self.records, self.bodies, self.requests, self.times, self.faults = {}, {}, [], [], []
        self.meeting = None
        super().__init__(self._handler())
        self.url += "/entrez/eutils"

    def add(self, pmid, *details, **more):
        self.records[str(pmid)] = record(pmid, *details, **more)

    def answer(self, path, form):
        self.requests.append(form)
        self.times.append(time.monotonic())
        if self.faults:
            return self.faults.pop(0)
        if path.endswith("/esearch.fcgi"):
            if self.meeting:
                self.meeting.wait(20)
            terms = form["term"].lower().split()
            ids = [pmid for pmid, xml in self.records.items() if all(term in xml.lower() for term in terms)]
            result = {"count": str(len(ids)), "retstart": "0", "idlist": ids[: int(form["retmax"])]}
            return 200, {}, json.dumps({"header": {"type": "esearch"}, "esearchresult": result})
        if form["db"] == "pmc":
            return (
                200,
                {},
                f"<pmc-articleset><article><front/>{self.bodies.get(form['id'], WITHHELD)}</article></pmc-articleset>",
            )
        found = "".join(self.records.get(pmid, "") for pmid in reversed(form["id"].split(",")))
        doctype = '<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle//EN" "pubmed.dtd">'
        return 200, {}, f'<?xml version="1.0" ?>{doctype}<PubmedArticleSet>{found}</PubmedArticleSet>'

    def _handler(fake):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
                status, headers, body = fake.answer(self.path, form)
                self.send_response_only(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode())

        return Handler
