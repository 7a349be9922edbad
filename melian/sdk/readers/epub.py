"""EPUB, whose chapters are HTML."""

import posixpath
from urllib.parse import unquote

from melian.sdk.errors import ToolError
from melian.sdk.readers import html
from melian.sdk.readers.archives import ENCRYPTED, Archive
from melian.sdk.readers.blocks import Document
from melian.sdk.text import decode, decode_file
from melian.sdk.text.charsets import declared_in


def read(data: bytes) -> Document:
    archive = Archive(data)
    index = next(archive.xml("META-INF/container.xml").iter("rootfile")).attrib["full-path"]
    package = archive.xml(index)
    files = {
        item.get("id"): posixpath.normpath(posixpath.join(posixpath.dirname(index), unquote(item.get("href", ""))))
        for item in package.iter("item")
    }
    locked = {unquote(each.get("URI", "")) for each in archive.xml("META-INF/encryption.xml").iter("CipherReference")}
    readable = archive.names - locked
    sheets = [name for name in files.values() if name.endswith(".css") and name in readable]
    classes = html.classes_in("".join(decode(archive.read(name)) for name in sheets))
    blocks = []
    for chapter in package.iter("itemref"):
        if (name := files[chapter.get("idref")]) in locked:  # fonts alone are locked in many free books
            raise ToolError(ENCRYPTED)
        page = archive.read(name)
        blocks += html.parsed(decode_file(page, declared_in(page)), classes).blocks
    return Document(package.findtext(".//title", ""), blocks)
