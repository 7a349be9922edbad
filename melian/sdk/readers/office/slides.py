"""PPTX: each slide's text and tables, and its speaker's notes."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from melian.sdk.readers.archives import Archive, value
from melian.sdk.readers.blocks import Block, Document, Run, Style, table, written

_FURNITURE = ("sldNum", "sldImg")


def read(data: bytes) -> Document:
    archive = Archive(data)
    slides, blocks = archive.linked(main := archive.main_part(), "slide"), []
    for number, each in enumerate(archive.xml(main).findall("sldIdLst/sldId"), start=1):
        slide = list(_blocks(archive.xml(name := slides[each.attrib["id"]])))
        title = " ".join(block.text for block in slide if block.is_heading)
        blocks.append(Block(f"Slide {number}: {title}".removesuffix(": "), is_heading=True))
        blocks += [block for block in slide if not block.is_heading]
        for notes in archive.linked(name, "notesSlide").values():
            blocks += [Block(f"Notes: {block.text}") for block in _blocks(archive.xml(notes))]
    title = archive.xml("docProps/core.xml").findtext("title", "")
    return Document("" if title == "PowerPoint Presentation" else title, blocks)


def _blocks(parent: Element) -> Iterator[Block]:
    for each in parent:
        role = value(each, "nvSpPr/nvPr/ph", "type")
        if each.tag == "tbl":
            yield from table([" ".join(_lines(cell)) for cell in row.iter("tc")] for row in each.iter("tr"))
        elif each.tag == "sp" and role not in _FURNITURE:
            yield from (Block(line, role in ("title", "ctrTitle")) for line in _lines(each))
        elif each.tag != "Fallback":
            yield from _blocks(each)


def _lines(shape: Element) -> Iterator[str]:
    return filter(None, (written(map(_run, paragraph)).strip() for paragraph in shape.iter("p")))


def _run(run: Element) -> Run:
    shift = value(run, "rPr", "baseline").strip("0%")
    style = Style.LOWERED if shift.startswith("-") else Style.RAISED if shift else Style.PLAIN
    style |= Style.STRUCK if value(run, "rPr", "strike") not in ("", "noStrike") else Style.PLAIN
    return "\n" if run.tag == "br" else run.findtext("t", ""), style
