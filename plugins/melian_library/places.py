"""Finds citations of a page or a section, and checks them against what the turn retrieved."""

import re
from collections.abc import Iterator, Sequence

from melian.sdk import Draft, Source
from melian.sdk.text import plain_words, spaced_words
from melian_library.claims import Claim, blanked
from melian_library.patterns import INSIDE, PAGE_WORD, PLACE_WORD, looked_up, searched

_NUMBER = r"\d{1,6}(?!\.?\d|%)"
_UP_TO = r"\s?[-\u2010-\u2014]\s?| to | through "
_ANOTHER = rf"(?:{_UP_TO}|,? (?:and|&) ){_NUMBER}|, ?(?!(?:19|20)\d\d){_NUMBER}(?! (?!and |to )\w)"
_PAGES = re.compile(rf"{PAGE_WORD}(?P<numbers>{_NUMBER}(?:{_ANOTHER})*)")
_BRACKET = re.compile(  # or a line that is nothing but a citation
    rf"(?m)[(\[]({INSIDE})[)\]]|^\W{{0,4}}(?:Sources?\W{{0,2}}:\W{{0,3}}|[-*] (?=.*, §))([^()\[\]\n]{{1,400}})$"
)
_CREDITED = re.compile(r"\b(?:[Aa]ccording to|[Ii]n|[Ff]rom) [*_\"“]+([A-Z][^*_\"”]+)[*_\"”]+,? \(?$")
_TITLE = r"[*_\"“]*(?!Chapter|Section|Part|Appendix|Figure|Table)([A-Z]\w+(?:(?:['’]s)? [A-Z]\w+)+)[*_\"”]*"
_SIGNED = re.compile(rf"[—–] ?{_TITLE}, $")
_TITLE_AFTER = re.compile(rf"(?: of (?:the |your )?|, (?=[^()\n]{{1,100}}\))){_TITLE}")
_LEAD_IN = re.compile(
    r"(?i)(?:[\s,]|(?:see|also|and|cf\.|e\.g\.,?|sources?:|from|per|according to|in|as \w+ in)(?=\s))*"
)
_PROSE = re.compile(r"(?:^|\s)(?:on|at|in|of|to|see|than|is|the|[Ii]bid\.?)$")
_ABOUT_THE_LIBRARY = re.compile(r"(?i)\b(?:my|our) (?:library|books|documents|files|pdfs|manuals)\b")
_SMALL_WORDS = {"the", "a", "an", "of", "to", "and", "pdf", "epub", "docx", "md", "txt", "html"}
_LONGEST_RANGE = 100
_LOOKING_BACK = 300  # characters


class Places:
    def __init__(self, draft: Draft, library: Sequence[str]) -> None:
        self._draft = draft
        self._sources = [source for result in draft.results if result.ok for source in result.sources]
        self._titles = {title: _words(title) for title in (*(source.title for source in self._sources), *library)}
        self._looked_up = looked_up(draft.results)
        self._expected = self._looked_up or bool(library and _ABOUT_THE_LIBRARY.search(draft.request))

    def claims(self, text: str) -> list[Claim]:
        found = list[Claim]()
        for bracket in _BRACKET.finditer(text):
            title = ""
            for part in re.compile(r"[^;]+").finditer(text, *bracket.span(bracket.lastindex or 0)):
                start = part.start()
                for pages in _PAGES.finditer(text, *part.span()):
                    start = _after_lead_in(text, start, pages.start())
                    lead = text[start : pages.start()].strip(" ,:–—-\0")
                    if _PROSE.search(lead) or not (title := lead or title):
                        break
                    found.append(Claim(start, pages.end(), self._on_pages(title, pages)))
                    start = pages.end()
                if not _PAGES.search(part[0]) and not re.match(r"[\w\]]", text[bracket.start() - 1 : bracket.start()]):
                    found += self._in_a_section(text, _after_lead_in(text, *part.span()), part.end())
        rest = blanked(text, found) if searched(self._draft.results) else ""
        return found + [self._loose(rest, pages) for pages in _PAGES.finditer(rest)]

    def _on_pages(self, lead: str, pages: re.Match[str]) -> Sequence[Source] | None:
        """An unknown title is false only where an answer was meant to come from the library."""
        cuts = [cut.start() for cut in re.finditer(r",|: | [-–—] |$", lead)]
        pieces = [lead[:cut] for cut in reversed(cuts)] + [lead[cut:] for cut in cuts]
        titles = next(filter(None, (self._named(piece) for piece in pieces)), [])
        if titles and (sources := self._covering(titles, pages)):
            return sources
        if self._is_quoted(lead, pages):
            return ()
        return None if self._expected or any(self._named(piece, surely=True) for piece in pieces) else ()

    def _loose(self, text: str, pages: re.Match[str]) -> Claim:
        """A page without a title beside it belongs to a title nearby, or else to any source."""
        before = text[max(pages.start() - _LOOKING_BACK, 0) : pages.start()]
        before = re.split(r"\n|[.!?] (?=[A-Z])", before)[-1]
        around = f" {' '.join(_words(before + re.split(r'[.;!?]', text[pages.end() :][:100])[0]))} "
        titles = [title for title, words in self._titles.items() if words[1:] and f" {' '.join(words)} " in around]
        unknown = None if titles else _SIGNED.search(before) or _TITLE_AFTER.match(text, pages.end())
        if credited := _CREDITED.search(before) or unknown:
            headed = [source.title for source in self._sources if _is_at(source, _words(credited[1]))]
            titles = self._named(credited[1]) or headed or [credited[1]]
        if sources := self._covering(titles or list(self._titles), pages):
            return Claim(*pages.span(), sources)
        others = [result.text for result in self._draft.results if result.ok and not result.name.startswith("library_")]
        known = [self._draft.request, *(source.passage for source in self._sources), *others]
        mentioned = {page for each in known for found in _PAGES.finditer(each) for page in _numbers(found)}
        return Claim(*pages.span(), () if set(_numbers(pages)) <= mentioned else None)

    def _in_a_section(self, text: str, start: int, end: int) -> Iterator[Claim]:
        """Only a bracket that opens with a title, or that says "section", can be told from an ordinary one."""
        part = text[start:end].rstrip()
        cuts = [cut.start() for cut in re.finditer(rf"(?i),|: | [-–—>] |{PLACE_WORD}|$", part)]
        is_false = False
        for title, place in ((part[:cut], part[cut:]) for cut in reversed(cuts)):
            named, wanted = self._named(title), _place_words(place)
            capital = not re.match(r"\W*[a-z]", title) or title in self._titles
            surely = capital and bool(self._named(title, surely=True))
            sources = [each for each in self._sources if each.title in named and _is_at(each, wanted)]
            if sources and (wanted or surely):
                yield Claim(start, start + len(part), sources)
                return
            labelled = capital and bool(_words(title) and re.match(rf"(?i), ?(?:{PLACE_WORD})| ?§", place))
            is_a_place = bool(wanted) and (labelled or bool(re.search(r"^\W*[A-Z]|\d", place)))
            is_false |= is_a_place and (surely or (labelled and self._expected))
        if is_false and not self._was_written(part):
            yield Claim(start, start + len(part), None)

    def _named(self, cited: str, *, surely: bool = False) -> list[str]:
        """Titles that `cited` is, or else is a shortening of. For `surely`, one ordinary word is too little."""
        if not (words := _words(cited)):
            return []
        exact = [title for title, own in self._titles.items() if own == words]
        if exact and (words[1:] or self._looked_up or not surely):
            return exact
        if surely and not (words[1:] and self._looked_up):
            return []
        return [title for title, own in self._titles.items() if _is_short_for(words, own)]

    def _covering(self, titles: Sequence[str], pages: re.Match[str]) -> list[Source]:
        """Empty unless one document gave every page."""
        wanted = {f"p. {page}" for page in _numbers(pages)}
        for title in titles:
            sources = [source for source in self._sources if source.title == title and source.place in wanted]
            if {source.place for source in sources} == wanted:
                return sources
        return []

    def _is_quoted(self, lead: str, pages: re.Match[str]) -> bool:
        """As when a passage cites another book, or another tool read that page of a file."""
        name, first = set(_words(lead)), _numbers(pages)[0]
        read = [each for each in self._draft.results if each.ok and f"[Page {first} of " in each.text]
        in_a_file = any(name <= set(_words(each.asked + each.text)) for each in read if not each.sources)
        return in_a_file or self._was_written(f"{lead} {pages[0]}")

    def _was_written(self, citation: str) -> bool:
        texts = [self._draft.request, *(source.passage for source in self._sources)]
        return any(spaced_words(citation) in spaced_words(text) for text in texts)


def _after_lead_in(text: str, start: int, end: int) -> int:
    lead_in = _LEAD_IN.match(text, start, end)
    return lead_in.end() if lead_in else start


def _words(title: str) -> list[str]:
    return [word for word in plain_words(title.replace("_", " ")) if word not in _SMALL_WORDS]


def _is_short_for(words: list[str], title: list[str]) -> bool:
    """Some of its words in order, which may be cut short, or its initials."""
    rest = iter(title)
    in_order = all(any(own == word or (word[2:] and own.startswith(word)) for own in rest) for word in words)
    return in_order or (len(title) > 2 and words == ["".join(word[0] for word in title)])


def _place_words(place: str) -> list[str]:
    return _words(re.sub(rf"(?i)^\W*?(?:{PLACE_WORD})|^\W*(?:19|20)\d\d\W*$|\bsection\W*$", "", place))


def _is_at(source: Source, wanted: list[str]) -> bool:
    """A page's passage opens with the heading of its section."""
    heading = source.passage.partition("\n")[0] if source.place.startswith("p. ") else source.place
    return _is_short_for(wanted, _words(heading))


def _numbers(pages: re.Match[str]) -> list[int]:
    found = list[int]()
    for first, last in re.findall(rf"(\d+)(?:(?:{_UP_TO})(\d+))?", pages["numbers"]):
        end = int(first[: max(len(first) - len(last), 0)] + last)  # 123-25 ends at 125
        found += range(int(first), end + 1) if 0 <= end - int(first) < _LONGEST_RANGE else (int(first), end)
    return found
