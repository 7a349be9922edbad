"""Which language the owner means, however they write its name."""

import difflib
import re

from melian.sdk.text import unaccented

# A code, its English name, and other names that people give it.
_NAMED = """af Afrikaans; ar Arabic العربية; bg Bulgarian български; bn Bengali বাংলা; ca Catalan català;
    cs Czech čeština; cy Welsh cymraeg; da Danish dansk dan; de German deutsch deu ger; el Greek ελληνικά;
    en English eng; es Spanish español castellano spa; et Estonian eesti; eu Basque euskara; fa Persian farsi فارسی;
    fi Finnish suomi; fil Filipino tagalog tl; fr French français fra fre; ga Irish gaeilge; gl Galician galego;
    he Hebrew עברית iw; hi Hindi हिन्दी; hr Croatian hrvatski; hu Hungarian magyar; id Indonesian;
    is Icelandic íslenska; it Italian italiano ita; ja Japanese 日本語 jpn; ko Korean 한국어 kor;
    lt Lithuanian lietuvių; lv Latvian latviešu; ms Malay melayu;
    nb Norwegian norsk bokmål no nob nor; nl Dutch nederlands flemish nld dut;
    nn Nynorsk; pl Polish polski pol; pt Portuguese português por; ro Romanian română; ru Russian русский rus;
    sk Slovak slovenčina; sl Slovenian slovenščina; sr Serbian srpski српски; sv Swedish svenska swe;
    sw Swahili kiswahili; ta Tamil தமிழ்; th Thai ไทย; tr Turkish türkçe tur; uk Ukrainian українська; ur Urdu اردو;
    vi Vietnamese; yue Cantonese 粵語; zh Chinese mandarin 中文 汉语 简体中文 zho chi cmn"""
# The rest of ISO 639-1.
_UNNAMED = """aa ab ae ak am an as av ay az ba be bi bm bo br bs ce ch co cr cu cv dv dz ee eo ff fj fo fy gd gn gu gv
    ha ho ht hy hz ia ie ig ii ik io iu jv ka kg ki kj kk kl km kn kr ks ku kv kw ky la lb lg li ln lo lu mg mh mi mk ml
    mn mr mt my na nd ne ng nr nv ny oc oj om or os pa pi ps qu rm rn rw sa sc sd se sg si sm sn so sq ss st su te tg ti
    tk tn to ts tt tw ty ug uz ve vo wa wo xh yi yo za zu"""
_ROWS = [row.split() for row in _NAMED.split(";")]
NAMES = {row[0]: row[1] for row in _ROWS}
_CODES = {code: code for code in _UNNAMED.split()} | {unaccented(name): row[0] for row in _ROWS for name in row}
_VARIANTS = {
    "brazilian portuguese": "pt-BR",
    "portuguese (brazil)": "pt-BR",
    "simplified chinese": "zh-Hans",
    "chinese (simplified)": "zh-Hans",
    "traditional chinese": "zh-Hant",
    "chinese (traditional)": "zh-Hant",
    "繁體中文": "zh-Hant",
    "british english": "en-GB",
    "american english": "en-US",
    "swiss german": "de-CH",
}
_COUNTRIES = {"jp": "ja", "cn": "zh", "dk": "da", "cz": "cs", "gr": "el", "ua": "uk"}
_TAG = re.compile(r"([^-_]+)(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?")


def language_tag(text: str) -> str:
    """ "de-DE" for "de_DE.UTF-8", and "de" for "German" or "Deutsch". Raises ValueError with the cure."""
    wanted = re.sub(r"[.@].*", "", " ".join(unaccented(text[:100]).split()))
    if wanted in _VARIANTS:
        return _VARIANTS[wanted]
    if (found := _TAG.fullmatch(wanted)) and found[1] in _CODES:
        return "-".join(filter(None, [_CODES[found[1]], (found[2] or "").title(), (found[3] or "").upper()]))
    close = [_CODES[name] for name in difflib.get_close_matches(wanted, _CODES, 1, 0.75)]
    code = _COUNTRIES.get(wanted) or next(iter(close), "")
    cure = f'"{code}" for {NAMES[code]}' if code in NAMES else 'a tag such as "de" or "pt-BR"'
    raise ValueError(f'"{text[:100]}" is not a language that I know. Try {cure}')
