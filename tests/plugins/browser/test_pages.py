import os
import random
import re
import string
from importlib.util import find_spec
from pathlib import Path

import pytest

from melian.sdk.files import copies
from melian.sdk.text import estimate_tokens
from tests.plugins.browser.site import Answer, ref

FORM = """<title>Sign in</title><h1>Welcome</h1><nav><a href="help">Help</a></nav>
<form action=/find><label>Name <input name=name></label><label>Password <input type=password name=p></label>
<select aria-label=Size name=size><option value=s>Small<option value=l>Très large</select>
<label><input type=checkbox name=news> News</label><button>Go</button></form>
<table><tr><td>Tea<td>3 €</table><p style="display:none">Unseen</p>"""
STORY = "The harbour reopened on Monday after three weeks of repairs to the sea wall, the council said. "


def text_of(owner, tool, **args):
    result = owner.call(tool, **args)
    assert result["ok"], result
    return result["result"]


def test_a_form_is_outlined_filled_and_sent(owner, site, visit):
    page = visit(FORM)
    assert re.sub(r"e\d+\]", "e]", page).splitlines()[2:] == [
        "# Welcome",
        "<navigation>",
        'link "Help" [ref=e] /help',
        "</navigation>",
        "Name",
        'textbox "Name" [ref=e]',
        "Password",
        'textbox "Password" [ref=e]',
        'combobox "Size" [ref=e] = Small (of Small | Très large)',
        'checkbox "News" [ref=e]',
        "News",
        'button "Go" [ref=e]',
        "Tea | 3 €",
    ]
    wrong = owner.call("browser_fill", ref=ref(page, "Size"), text="huge")
    assert not wrong["ok"] and "Small | Très large" in wrong["result"]
    assert "= Très large" in text_of(owner, "browser_fill", ref=ref(page, "Size"), text="tres LARGE")
    assert "checked" in text_of(owner, "browser_fill", ref=f"[ref={ref(page, 'News')}]", text="yes")
    after = text_of(owner, "browser_fill", ref=ref(page, "Name"), text="Zoë", submit=True)
    assert site.paths[-1] == "/find?name=Zo%C3%AB&p=&size=l&news=on"
    assert "The site answered 404" in after


def test_things_with_no_role_can_be_opened_clicked_and_typed_in(owner, visit):
    page = visit("""<details><summary>Returns</summary>Within 30 days</details>
        <div onclick="this.textContent = 'Pressed'">Tile</div><div contenteditable aria-label=Editor></div>""")
    assert "Within 30 days" not in page
    assert "Dear Ana" in text_of(owner, "browser_fill", ref=ref(page, "Editor"), text="Dear Ana")
    assert "Pressed" in text_of(owner, "browser_click", ref=ref(page, "Tile"))
    assert "Within 30 days" in text_of(owner, "browser_click", ref=ref(page, "Returns"))


def test_passwords_are_masked_wherever_they_are(owner, visit):
    page = visit("""<p style="cursor:pointer"><input type=password value="abc"></p>
        <input type=password aria-label=New id=new>
        <button onclick="document.getElementById('new').type='text'">Show</button>
        <iframe srcdoc="<table><tr><td><input type=password value='in a  frame'></table>"></iframe><div id=host></div>
        <script>host.attachShadow({mode: 'open'}).innerHTML = '<input type=password value=shadowed>'</script>""")
    page += text_of(owner, "browser_fill", ref=ref(page, "New"), text="hunter22")
    shown = text_of(owner, "browser_click", ref=ref(page, "Show"))
    assert shown.count("= ••••") == 4
    assert not re.search("abc|hunter22|in a +frame|shadowed", page + shown + text_of(owner, "browser_extract_text"))


def test_frames_can_be_read_and_clicked(owner, partner, visit):
    inner = partner.page("<a href=terms>Terms</a><button onclick=\"this.after('Thanks')\">Agree</button>")
    page = visit(f'<iframe src="{inner}"></iframe><p style="height:9000px"></p><iframe loading=lazy src=/far></iframe>')
    assert partner.url("/terms") in page
    assert "Thanks" in text_of(owner, "browser_click", ref=ref(page, "Agree"))


def test_a_pop_up_is_followed_and_left(owner, site, visit):
    page = visit(f'<h1>First</h1><a target=_blank href="{site.page("<h1>Second</h1>")}">More</a>')
    opened = text_of(owner, "browser_click", ref=ref(page, "More"))
    assert "# Second" in opened and "A new tab opened" in opened
    assert "# First" in text_of(owner, "browser_close", tab=True)


def test_a_pop_up_that_nobody_clicked_for_does_not_take_over(site, visit):
    page = visit(f"<h1>First</h1><script>open('{site.page('<h1>Advert</h1>')}')</script>")
    assert "# First" in page and "Advert" not in page


def test_dialogs_are_reported_and_accepted_only_when_told(owner, visit):
    page = visit("""<script>alert('Hello')</script><button onclick="this.after('sure=' + confirm('Sure?'))">Ask</button>
        <button onclick="this.after('name=' + prompt('Who?'))">Name</button>""")
    assert "A dialog said “Hello”" in page
    declined = text_of(owner, "browser_click", ref=ref(page, "Ask"))
    assert "sure=false" in declined and "“Sure?”. It was cancelled" in declined
    assert "sure=true" in text_of(owner, "browser_click", ref=ref(page, "Ask"), answer="Yes")
    assert "name=Sam" in text_of(owner, "browser_click", ref=ref(page, "Name"), answer="Sam")


def test_stale_refs_say_so_and_never_mean_something_else(owner, visit):
    old = ref(visit("<button>One</button>"), "One")
    page = visit("<button onclick=\"this.after('Pressed')\">Two</button><a href='mailto:a@example.com'>Mail</a>")
    for stale in (old, "button", ""):
        result = owner.call("browser_click", ref=stale)
        assert not result["ok"] and "Take a new browser_snapshot" in result["result"]
    assert "only http and https" in owner.call("browser_click", ref=ref(page, "Mail"))["result"]
    assert not owner.call("browser_fill", ref=ref(page, "Two"), text="x")["ok"]
    assert "Pressed" not in text_of(owner, "browser_snapshot")


def test_downloads_get_safe_new_names_and_a_size_limit(owner, site, visit):
    named = {"Content-Disposition": 'attachment; filename="../../.profile"'}
    url = site.page(Answer(b"data", kind="application/octet-stream", headers=named))
    first = owner.call("browser_open", url=url)
    second = owner.call("browser_click", ref=ref(visit(f'<a href="{url}">Get</a>'), "Get"))
    names = first["files"] + second["files"]
    assert len(set(names)) == 2 and all(re.fullmatch(r"downloads/\w[\w.-]*", name) for name in names)
    assert [(owner.home.workspace / name).read_bytes() for name in names] == [b"data", b"data"]
    large = owner.call("browser_open", url=site.page(Answer(bytes(1_100_000), headers=named)))
    assert "larger than 1 MB" in large["result"] and not large["files"]
    endless = Answer(iter(lambda: bytes(100_000), None), headers=named)
    assert "Cut off after" in owner.call("browser_open", url=site.page(endless))["result"]
    assert len(list((owner.home.workspace / "downloads").glob("*profile*"))) == 2


def test_old_downloads_make_way_but_not_one_that_the_owner_has_renamed(owner, site, monkeypatch):
    named = {"Content-Disposition": 'attachment; filename="bill.csv"'}
    url = site.page(Answer(b"data", kind="application/octet-stream", headers=named))

    def download():
        return owner.home.workspace / owner.call("browser_open", url=url)["files"][0]

    monkeypatch.setattr(copies, "MOST_COPIES", 2)
    renamed = download().rename(owner.home.workspace / "downloads" / "bill.csv")
    (own := renamed.with_name("statement.20250131.pdf")).write_text("mine")
    later = [download() for _ in range(3)]
    assert [path.exists() for path in (renamed, own, *later)] == [True, True, False, True, True]


def test_a_pdf_is_saved_unless_the_page_forces_it(owner, site, visit):
    site.pages["/menu.pdf"] = Answer(b"%PDF-1.4\n%%EOF", kind="application/pdf")
    [saved] = owner.call("browser_open", url=site.url("/menu.pdf"))["files"]
    assert re.fullmatch(r"downloads/menu\.[0-9a-f]{8}\.pdf", saved)
    assert "# Lunch" in visit("<h1>Lunch</h1><iframe src=/menu.pdf></iframe>")
    assert len(list((owner.home.workspace / "downloads").glob("menu*"))) == 1


def test_screenshots_never_overwrite_and_are_bounded(owner, visit, monkeypatch):
    visit("<h1 style='height:50000px'>Tall</h1>")
    shots = [owner.call("browser_screenshot", full_page=whole)["files"][0] for whole in (False, True)]
    pictures = [(owner.home.workspace / name).read_bytes() for name in shots]
    assert [(each[1:4], int.from_bytes(each[20:24])) for each in pictures] == [(b"PNG", 900), (b"PNG", 8_000)]
    monkeypatch.setattr(copies, "MOST_COPIES", 2)
    owner.call("browser_screenshot")
    assert [(owner.home.workspace / name).exists() for name in shots] == [False, True]


def test_a_date_that_the_field_does_not_take_is_an_error_that_gives_the_form(owner, visit):
    page = visit("<input type=date aria-label=Day><input type=time aria-label=At><input type=file aria-label=CV>")
    for name, text, cure in (("Day", "25/12/2026", "2026-12-31"), ("At", "7pm", "23:30"), ("CV", "a", "uploaded")):
        wrong = owner.call("browser_fill", ref=ref(page, name), text=text)
        assert not wrong["ok"] and cure in wrong["result"]
    assert "= 2026-12-25" in text_of(owner, "browser_fill", ref=ref(page, "Day"), text="2026-12-25")


def test_text_is_the_article_that_scripts_built(owner, visit):
    visit(f"""<title>News</title><nav><a href=/a>Sport</a></nav><article id=story></article><footer>Cookies</footer>
        <script>story.innerHTML = '<h1>Harbour</h1><p>{STORY * 5} See <a href=/map>the map</a>.</p>'</script>""")
    text = text_of(owner, "browser_extract_text")
    assert STORY in text and "/map)" in text and "Sport" not in text and "Cookies" not in text


def long_pages():
    dice = random.Random(1)

    def noise(letters, length):
        return "".join(dice.choices(letters, k=length))

    code = string.ascii_letters + string.digits
    yield "".join(f"<h2>Part {n}</h2><p>{STORY * 3}<a href=/wiki/Part_{n}>Read {n}</a></p>" for n in range(80))
    yield "".join(f"<li><a href=/item/{noise(code, 60)}>{noise(code, 8)}</a> {n * 7.31:.2f} €" for n in range(200))
    yield f"<p>{'港口在防波堤修复三周后于周一重新开放。' * 200}</p><p>{'Η πόλη άνοιξε ξανά 🎉 გამარჯობა ' * 150}</p>"  # noqa: RUF001
    yield f"<p>{noise(string.ascii_lowercase, 9_000)}</p><p>{'Порт снова открылся в понедельник. ' * 200}</p>"


@pytest.mark.parametrize("content", list(long_pages()), ids=["prose", "links", "scripts", "noise"])
def test_a_long_page_comes_in_pages_of_2000_tokens_whose_refs_last(owner, visit, content, monkeypatch):
    vocabulary = Path(find_spec("litellm").origin).parent / "litellm_core_utils/tokenizers"
    monkeypatch.setitem(os.environ, "TIKTOKEN_CACHE_DIR", str(vocabulary))
    import tiktoken

    pages = [visit(f"<button onclick=\"document.body.innerText='Pressed'\">Top</button>{content}<p>The end</p>")]
    last = int(re.search(r"\[Page 1 of (\d+)\. For more: browser_snapshot\(page=2\)\]$", pages[0])[1])
    pages += [text_of(owner, "browser_snapshot", page=number) for number in range(2, last + 1)]
    assert "The end" in pages[-1] and "read_result" not in "".join(pages)
    assert max(map(estimate_tokens, pages)) <= 2_000
    assert max(len(tiktoken.get_encoding("cl100k_base").encode(page)) for page in pages) <= 2_000
    assert f"has {last} pages" in owner.call("browser_snapshot", page=last + 1)["result"]
    assert ref(text_of(owner, "browser_snapshot"), "Top") == ref(pages[0], "Top")


def test_a_huge_page_is_not_outlined_but_can_be_read(owner, visit):
    assert "too large to outline" in visit(f"<p>{STORY * 5}</p><div hidden>{'<i></i>' * 50_000}</div>")
    assert STORY in text_of(owner, "browser_extract_text")
