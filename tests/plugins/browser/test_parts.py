import asyncio
import base64
import json

from hypothesis import given
from hypothesis import strategies as st

from melian.sdk.network.addresses import AddressRule
from melian_browser.held_requests import HeldRequest, question
from melian_browser.outline import Line, cost, paged
from melian_browser.proxy import Proxy
from tests.plugins.browser.site import Site

KINDS = ["", "application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=x"]
JSON = st.recursive(st.none() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))


def sending(body, kind):
    entries = [{"bytes": base64.b64encode(body).decode()}]
    request = {
        "method": "POST",
        "url": "https://a.test/",
        "headers": {"Content-Type": kind},
        "postDataEntries": entries,
    }
    return HeldRequest.of({"requestId": "1", "request": request})


@given(st.binary() | JSON.map(lambda value: json.dumps(value).encode()), st.sampled_from(KINDS))
def test_no_body_can_pass_for_another_request(body, kind):
    _, first, *fields = question([sending(body, kind)], set()).encode().decode().split("\n")
    assert first == "POST https://a.test/" and all(line.startswith("  ") for line in fields)


def test_passwords_are_masked_by_name_and_by_value():
    body = json.dumps({"user": {"newPassword": "a", "passengers": 2}, "note": "it is hunter22", "k": "abc"}).encode()
    assert question([sending(body, KINDS[1])], {"hunter22", "abc"}).splitlines()[2:] == [
        "  user.newPassword: ••••",
        "  user.passengers: 2",
        "  note: it is ••••",
        "  k: ••••",
    ]


@given(st.lists(st.text(max_size=20)))
def test_paging_loses_nothing_and_overfills_nothing(texts):
    pages = paged(map(Line, texts), 100, 100)
    assert [line.text for page in pages for line in page] == texts
    assert all(sum(cost(line.text) + 1 for line in page) <= 100 for page in pages)


def test_the_proxy_connects_only_where_a_page_has_asked_to_go():
    async def statuses(site):
        proxy = Proxy(AddressRule([site.host], "allow_hosts"), 1_000, print)
        port, found = await proxy.start(), []
        for _ in range(2):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(b"\5\1\0" + b"\5\1\0\3\x09127.0.0.1" + site.port.to_bytes(2))
            found.append((await reader.readexactly(12))[3])
            writer.close()
            proxy.expected.add(("127.0.0.1", site.port))
        proxy.close()
        return found

    with Site() as site:
        assert asyncio.run(statuses(site)) == [2, 0]
