"""XML in a zip file, as books and office documents are. Nothing is unpacked to the disk."""

import io
import posixpath
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from melian.sdk.errors import ToolError

MOST_UNPACKED = 100_000_000
ENCRYPTED = "It is encrypted, or in an old format. Save a copy with no password or DRM, in a current format or as PDF."
OLD_OFFICE = b"\xd0\xcf\x11\xe0"


class Archive:
    def __init__(self, data: bytes) -> None:
        if data.startswith(OLD_OFFICE):
            raise ToolError(ENCRYPTED)
        self._zip, self._unpacked = ZipFile(io.BytesIO(data)), 0
        self.names = dict.fromkeys(self._zip.namelist()).keys()

    def read(self, name: str) -> bytes:
        member = self._zip.getinfo(name)
        self._unpacked += member.file_size
        if member.flag_bits & 1:
            raise ToolError(ENCRYPTED)
        if self._unpacked > MOST_UNPACKED:
            raise ToolError(f"It swells to over {MOST_UNPACKED // 1_000_000} MB of text when unpacked. Split it.")
        with self._zip.open(member) as file:
            return file.read(member.file_size)  # the size may be a lie

    def xml(self, name: str) -> Element:
        """Without namespaces, and empty if there is no such part."""
        root = fromstring(self.read(name) if name in self.names else "<missing/>")
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
            element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
        return root

    def linked(self, part: str, kind: str) -> dict[str, str]:
        """In an Office file, the parts of one kind that `part` refers to, by their ids."""
        folder, name = posixpath.split(part)
        return {
            link.get("Id", ""): posixpath.normpath(posixpath.join("/", folder, link.get("Target", ""))).lstrip("/")
            for link in self.xml(posixpath.join(folder, "_rels", f"{name}.rels"))
            if link.get("Type", "").endswith(f"/{kind}")
        }

    def main_part(self) -> str:
        return next(iter(self.linked("", "officeDocument").values()))


def value(element: Element, path: str, attribute: str = "val") -> str:
    return next((found.get(attribute, "") for found in element.findall(path)), "")
