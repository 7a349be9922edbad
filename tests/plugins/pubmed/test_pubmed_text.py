"""A paper reads as it is printed."""


def test_powers_struck_words_and_empty_cells_read_as_they_are_printed(melian, ncbi):
    power = (
        '<m:math xmlns:m="http://www.w3.org/1998/Math/MathML"><m:msup><m:mn>2</m:mn><m:mn>10</m:mn></m:msup></m:math>'
    )
    abstract = f"<AbstractText>10<sup>6</sup> cells, p &lt; 10<sup>-3</sup>, {power}.</AbstractText>"
    ncbi.add(7, "CO<sub>2</sub>", abstract=abstract, pmc="PMC7")
    record = melian.call("pubmed_detail", pmid="7")["result"]
    assert "CO₂" in record and "10⁶ cells, p < 10⁻³, 2¹⁰." in record
    ncbi.bodies["7"] = (
        "<body><sec><title>Results</title><p>Give <strike>900</strike>950 mg.<table-wrap><table>"
        "<tr><th/><th>Drug</th><th>Placebo</th></tr><tr><td rowspan='2'>Deaths</td><td/><td>4</td></tr>"
        "<tr><td>1</td><td>2</td></tr></table></table-wrap></p></sec></body>"
    )
    assert melian.call("pubmed_fulltext", pmid="7", section="Results")["result"].endswith(
        "Give ~~900~~ 950 mg.\n(blank) | Drug | Placebo\nDeaths | | 4\n(blank) | 1 | 2"
    )
