"""Uploads into the workspace, and downloads from it. Nothing outside it can be reached, not even a listed folder."""

import asyncio
import itertools
import mimetypes
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from melian.daemon.rpc.protocol import BadRequest, NotFound
from melian.sdk import Folders, Host, MelianError, ToolError
from melian.sdk.files.copies import create_beside
from melian.web.clients import Json, json_response
from melian.web.errors import Refused

FOLDER = "uploads"
_LONGEST_NAME = 240  # bytes, which leaves room for a number
_MOST_LISTED = 10_000
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/avif")  # SVG can hold a script


def in_workspace(folders: Folders, path: str) -> Path:
    with suppress(ToolError):
        if (real := folders.resolve(path)).is_relative_to(folders.workspace):
            return real
    raise Refused(403, f"{path[:200]} is not in the workspace. Upload it first.")


async def save(folders: Folders, name: str, blocks: AsyncIterator[bytes]) -> Path:
    """Beside any file of the same name, never over it. An upload that breaks off leaves nothing."""
    name = name.strip()
    if re.search(r"[/\\\x00-\x1f\x7f]", name) or not name.strip(".") or len(name.encode()) > _LONGEST_NAME:
        raise BadRequest(
            f"A file needs a plain name of up to {_LONGEST_NAME} bytes, with no path in it, such as notes.txt."
        )
    try:
        path, file = create_beside(in_workspace(folders, FOLDER) / name.lstrip("."))  # programs obey dotfiles
        try:
            with file:
                async for block in blocks:
                    await asyncio.to_thread(file.write, block)
        except BaseException:
            path.unlink()
            raise
    except OSError as error:
        raise MelianError(f"Cannot save {name} in the workspace's {FOLDER} folder: {error.strerror}.") from error
    return path


def file_routes(host: Host) -> list[Route]:
    async def upload(request: Request) -> Response:
        folders = host.folders
        if not request.headers.get("content-type", "").startswith("multipart/form-data"):
            path = await save(folders, request.query_params.get("name", ""), request.stream())
        else:
            async with request.form(max_files=1) as form:
                part = next((each for each in form.values() if isinstance(each, UploadFile)), None)
                if part is None:
                    raise BadRequest("The form holds no file. Send one, as with `curl -F file=@notes.txt`.")
                path = await save(folders, part.filename or "", _blocks(part))
        return json_response(_described(folders, path), 201)

    async def download(request: Request) -> Response:
        folders, name = host.folders, request.path_params.get("path", "")
        return await asyncio.to_thread(_download, folders, in_workspace(folders, name), name)

    return [Route("/files", upload, methods=["POST"]), Route("/files", download), Route("/files/{path:path}", download)]


async def _blocks(part: UploadFile) -> AsyncIterator[bytes]:
    while block := await part.read(256_000):
        yield block


def _download(folders: Folders, path: Path, name: str) -> Response:
    try:
        if path.is_dir():
            inside = sorted(each for each in itertools.islice(path.iterdir(), _MOST_LISTED) if each.exists())
            return json_response([_described(folders, each) for each in inside])
        if not path.is_file():
            raise NotFound(f"There is no file {name} in the workspace. It may have been moved or deleted.")
        path.open("rb").close()
    except OSError as error:
        raise NotFound(f"Cannot read {name[:200]}: {error.strerror}.") from error
    kind = mimetypes.guess_type(path.name)[0]
    return FileResponse(
        path,
        filename=path.name,
        media_type=kind if kind in _PICTURES else "application/octet-stream",
        headers={"content-security-policy": "default-src 'none'; sandbox"},
    )


def _described(folders: Folders, path: Path) -> Json:
    size = {"folder": True} if path.is_dir() else {"size": path.lstat().st_size}
    return {"name": path.name, "path": folders.name(path), **size}
