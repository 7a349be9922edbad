"""What a server answered, as text and files."""

import base64
import json
import mimetypes
from pathlib import Path

from mcp import types

from melian.sdk import Folders
from melian.sdk.files.copies import new_copy

_MOST_FILES = 10
_SHOWN = {"image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf", "audio/mpeg", "audio/x-wav"}


def unpack(result: types.CallToolResult, folders: Folders, stem: str) -> tuple[str, list[Path]]:
    """This blocks."""
    lines, files = list[str](), list[Path]()

    def save(encoded: str, kind: str | None) -> str:
        if len(files) == _MOST_FILES:
            return f"[A file was left out: a result may have {_MOST_FILES}.]"
        try:
            data = base64.b64decode(encoded)
        except ValueError:
            return "[A damaged file was left out.]"
        suffix = mimetypes.guess_extension(kind) if kind and kind in _SHOWN else None
        files.append(path := new_copy(folders, "mcp", stem, suffix or ".bin"))
        path.write_bytes(data)
        return f"[Saved as {folders.name(path)}]"

    for block in result.content:
        part = block.resource if isinstance(block, types.EmbeddedResource) else block
        if isinstance(part, types.TextContent | types.TextResourceContents):
            lines.append(part.text)
        elif isinstance(part, types.ResourceLink):
            lines.append(f"{part.name}: {part.uri}")
        else:
            lines.append(save(part.blob if isinstance(part, types.BlobResourceContents) else part.data, part.mime_type))
    if result.structured_content is not None and not any(block.type == "text" for block in result.content):
        lines.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(lines), files
