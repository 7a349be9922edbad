import pytest

from tests.plugins.pubmed.eutils_fake import Eutils

FINDING = (
    '<AbstractText Label="METHODS">Ten trials.</AbstractText>'
    '<AbstractText Label="CONCLUSIONS">Doses of 0.5 to 5&#160;mg of <i>melatonin</i> help.</AbstractText>'
)


@pytest.fixture
def ncbi(melian):
    with Eutils() as server:
        melian.configure(plugins={"pubmed": {"api_base": server.url}})
        server.add(12076414, "Melatonin for jet lag", "Systematic Review", abstract=FINDING, pmc="PMC8958662")
        yield server


@pytest.fixture
def agreed(melian, ncbi):
    melian.sql("INSERT INTO pubmed_consent VALUES (0)")
