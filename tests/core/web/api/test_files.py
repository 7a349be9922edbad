from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from melian.agent.safety.links import defuse
from melian.web.markdown import render
from tests.core.web.api.api import Api, refusal
from tests.support.harness import prompt_text


def upload(api, name, data=b"x"):
    return api.post("/files", params={"name": name}, content=data)


def test_an_upload_is_attached_and_can_be_downloaded(api, melian, model):
    first = upload(api, "Notas de verão.txt", b"the gate code is 4711").json()
    second = api.post("/files", files={"file": ("Notas de verão.txt", b"another")}).json()
    assert (first["path"], second["path"]) == ("uploads/Notas de verão.txt", "uploads/Notas de verão-2.txt")
    api.ask("read this", attach=[first["path"]])
    assert "<untrusted>\nFile Notas de verão.txt:\nthe gate code is 4711" in prompt_text(model.requests[0])
    assert api.turns()[0]["files"] == [first["path"]]
    assert api.get(f"/files/{second['path']}").content == b"another"
    assert api.data("/files/uploads") == [second, first]
    assert upload(api, ".bashrc").json()["name"] == "bashrc"


def test_bad_uploads_are_refused_and_leave_nothing(melian):
    with closing(Api(melian, upload_mb=1)) as api:
        for name in ("../config.toml", "/tmp/x", "a\\b", "..", "", "a\0b", "é" * 200):
            status, message = refusal(upload(api, name))
            assert (status, "no path in it" in message) == (400, True)
        assert refusal(api.post("/files", files={"file": ("../x", b"x")}))[0] == 400
        assert refusal(api.post("/files", content=b"x", headers={"content-type": "multipart/form-data"}))[0] == 400
        for body in (b"x" * 1_000_001, iter([b"x" * 600_000] * 2)):  # with a length, and without
            status, message = refusal(upload(api, "big", body))
            assert (status, "web.upload_mb" in message) == (413, True)
        assert list(melian.home.workspace.glob("uploads/*")) == []
        assert upload(api, "just", b"x" * 1_000_000).json()["size"] == 1_000_000


def test_nothing_outside_the_workspace_can_be_reached(api, melian, model, tmp_path):
    (tmp_path / "diary.txt").write_text("private")
    (melian.home.workspace / "link").symlink_to(melian.home.config)
    melian.configure(files={"folders": [str(tmp_path)]})
    melian.data("status")
    for path in ("../config.toml", "link", str(tmp_path / "diary.txt"), "~/x", "a\0"):
        escaped = "".join(f"%{byte:02x}" for byte in path.encode())
        assert refusal(api.get(f"/files/{escaped}"))[0] == 403
        assert refusal(api.post("/chat", json={"text": "read", "attach": [path]}))[0] == 403
    assert [refusal(api.get(f"/files/{name}"))[0] for name in ("missing", "n" * 300)] == [404, 404]
    assert model.requests == []


def test_a_download_cannot_run_in_the_pages_origin(api):
    for name, kind in {
        "a.html": "application/octet-stream",
        "a.SVG": "application/octet-stream",
        "a.png": "image/png",
    }.items():
        headers = api.get("/files/" + upload(api, name, b"<script>1</script>").json()["path"]).headers
        assert (headers["content-type"], headers["x-content-type-options"]) == (kind, "nosniff")
        assert (
            headers["content-disposition"].startswith("attachment") and "sandbox" in headers["content-security-policy"]
        )


def test_markdown_keeps_its_form_and_loses_its_teeth():
    assert render("**a** <img src=x onerror=y>") == "<p><strong>a</strong> &lt;img src=x onerror=y&gt;</p>\n"
    assert '<td align="right">1</td>' in render("|a|\n|-:|\n|1|")
    assert "<a" not in render("[a](javascript:alert(1)) [b](/files/x) [c](//evil.test) `https://code.test` www.a.test")
    link = '<a href="https://a.test/x" target="_blank" rel="noopener noreferrer">'
    assert render("![cat](https://a.test/x)") == f"<p>{link}[image: cat]</a></p>\n"
    assert render("See https://a.test/x.") == f"<p>See {link}https://a.test/x</a>.</p>\n"


PIECES = [
    "[",
    "]",
    "(",
    ")",
    "!",
    "<",
    ">",
    "*",
    "_",
    "`",
    "\\",
    "\n",
    " ",
    ":",
    "/",
    "&#58;",
    "https",
    "https://",
    "a.test",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_text_that_the_core_has_defused_holds_no_link(text):
    html = render(defuse(text, set(), strict=True))
    assert "<img" not in html and 'href="https://a' not in html
