"""The plain HTTP transport, against a server that says exactly the bytes given."""

import asyncio

import httpx
import pytest

from melian.models.providers.nearby import NearbyTransport

SIZED = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nh\r\n1\r\ni\r\n0\r\n\r\n"


def exchange(answer, times=1, hangs_up=False):
    """The bodies that came back, and how many connections they took."""
    connections = []

    async def serve(reader, writer):
        connections.append(writer)
        while await reader.read(65_536):
            writer.write(answer)
            if hangs_up:
                break
        writer.close()

    async def run():
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            url, bodies = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/", []
            async with httpx.AsyncClient(transport=NearbyTransport()) as client:
                for _ in range(times):
                    bodies.append((await client.post(url, json={})).text)
                    await asyncio.sleep(0.05 * hangs_up)
            return bodies, len(connections)

    return asyncio.run(run())


@pytest.mark.parametrize("answer", [SIZED, CHUNKED, b"HTTP/1.1 100 Continue\r\n\r\n" + SIZED])
def test_one_connection_carries_one_request_after_another(answer):
    assert exchange(answer, times=3) == (["hi"] * 3, 1)


@pytest.mark.parametrize("answer", [SIZED, b"HTTP/1.0 200 OK\r\n\r\nhi"])
def test_a_connection_that_the_server_closed_is_not_used_again(answer):
    assert exchange(answer, times=2, hangs_up=True) == (["hi"] * 2, 2)


@pytest.mark.parametrize("answer", [b"", b"SSH-2.0-OpenSSH\r\n\r\n", SIZED[:-1], CHUNKED[:-5], SIZED[:10]])
def test_an_answer_that_is_cut_short_or_not_http_is_an_error(answer):
    with pytest.raises(httpx.RemoteProtocolError):
        exchange(answer, hangs_up=True)
