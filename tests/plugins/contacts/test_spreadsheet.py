"""Contacts as CSV. The columns follow the exports of Google and Outlook; the rows are made up."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.sdk import MelianError
from melian_contacts import spreadsheet
from melian_contacts.people import Handle, Person

GOOGLE = [
    "First Name|Middle Name|Last Name|Phonetic First Name|Nickname|Organization Name|Notes|Labels|E-mail 1 - Label|"
    "E-mail 1 - Value|Phone 1 - Label|Phone 1 - Value|Phone 2 - Label|Phone 2 - Value|Address 1 - Formatted",
    'José||Møller|Ho-say|Pepe|Acme|Says "hi",\nTEL: 1|* myContacts|* Home|jose@example.org ::: jm@example.org|'
    "Mobile|07700 900003|Work Fax|020 7946 0001|1 High St\nLeeds",
    "|||||Hill Dental|||||Work|+44 20 7946 0000 ext. 12|||",
]
OLDER_GOOGLE = [
    "Name|Given Name|Additional Name|Family Name|Nickname|E-mail 1 - Type|E-mail 1 - Value|Phone 1 - Type|"
    "Phone 1 - Value|Organization 1 - Name",
    "José Møller|José||Møller|Pepe|* Home|jose@example.org ::: jm@example.org|Mobile|'+447700900003|Acme",
    '|||||||Work|="02079460000"|Hill Dental',
]
OUTLOOK = [
    "Title|First Name|Middle Name|Last Name|Nickname|Company|Assistant's Phone|Business Fax|Business Phone|"
    "Mobile Phone|Pager|Birthday|E-mail Address|E-mail Type|E-mail Display Name|E-mail 2 Address|Manager's Name",
    "Dr|José||Møller|Pepe|Acme|020 7946 0002|020 7946 0001||07700 900003|0765|0/0/00|jose@example.org|SMTP|"
    "José (jose@example.org)|jm@example.org|Ann",
    "|||||Hill Dental|||(020) 7946 0000|||0/0/00|||||",
]


def saved(rows, delimiter=",", above=(), encoding="utf-8"):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([*above, *(row.split("|") for row in rows)])
    return text.getvalue().encode(encoding)


@pytest.mark.parametrize("rows", [GOOGLE, OLDER_GOOGLE, OUTLOOK])
@pytest.mark.parametrize(
    "how",
    [
        {},
        {"delimiter": ";", "encoding": "cp1252"},
        {"delimiter": "\t", "encoding": "utf-16"},
        {"above": [["My contacts, May"], []], "encoding": "utf-8-sig"},
    ],
)
def test_an_export_reads_alike_however_it_was_saved(rows, how):
    reading = spreadsheet.read(saved(rows, **how), "GB")
    jose, dentist = reading.cards
    assert (jose.name, jose.nicknames, reading.skipped) == ("José Møller", ("Pepe",), [])
    assert {each.address for each in jose.handles} == {"jose@example.org", "jm@example.org", "+447700900003"}
    assert jose.best_handles("text", ()) == [Handle("+447700900003", "mobile")]
    assert dentist == Person("Hill Dental", (Handle("+442079460000", "work"),))


def test_the_command_imports_once_and_names_what_it_could_not_read(melian, tmp_path):
    (file := tmp_path / "Contacts.CSV").write_text(
        "NAME,Surname,e-mail,Mobile\nAna,Reis,ana@example.org,4.47701E+11\nBo,,,ask Ana\nCy,,,\n"
        "Di,Fox,,447700900001.0\nEd, Jr,Gray,,+447700900002\nFay,,a@example.org; b@example.org,\n"
        'Gil,,,"+447700900004, +447700900005"\n'
    )
    outcome = melian.command("contacts", "import", file=str(file))
    rounded, words, shifted = outcome["skipped"]
    assert "Ana Reis (line 2): a spreadsheet has rounded its number to 4.47701E+11" in rounded
    assert words == "Bo (line 3): “ask Ana” is not one number or address"
    assert "(line 6): it has more cells" in shifted
    assert "ana@example.org" in melian.call("contacts_find", who="Ana Reis")["result"]
    assert melian.call("contacts_find", who="Di Fox")["result"] == "Di Fox: 447700900001 (mobile)"
    assert [len(row["addresses"]) for row in melian.command("contacts", "list")] == [1, 1, 2, 2]
    assert melian.command("contacts", "import", file=str(file))["added"] == 0


@given(st.text(',;"\n\r\0 :a@.1+Eé', max_size=60))
def test_any_rows_give_cards_or_a_clear_error(text):
    try:
        cards = spreadsheet.read(f"Name,Email,Phone\n{text}".encode()).cards
    except MelianError as error:
        assert "Save it again" in str(error) or "Call one column" in str(error)
    else:
        assert all(card.name and card.handles for card in cards)
