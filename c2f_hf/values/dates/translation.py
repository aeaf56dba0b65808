"""Putting another language's date words into English, so that the English rules can read them.

dateparser's tables give the months, weekdays, units and words such as "tomorrow". Its own search
isn't used, as it guesses at what a phrase leaves out and tells no time from a date.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from ..numbers.digits import folded
from ..numbers.number_tokens import Token, foreign_numbers
from .calendar_words import MONTHS, UNITS, WEEKDAYS

_UNKNOWN = "something"
_LONGEST = 5  # words of an entry
_WORD = re.compile(r"[぀-鿿가-힣]|\w+|\S")
_RELATIVE = {
    "2 day ago": "ereyesterday",
    "1 day ago": "yesterday",
    "0 day ago": "today",
    "in 1 day": "tomorrow",
    "in 2 day": "overmorrow",
    "0 second ago": "now",
    **{f"1 {unit} ago": f"last {unit}" for unit in ("week", "month", "year")},
    **{f"0 {unit} ago": f"this {unit}" for unit in ("week", "month", "year")},
    **{f"in 1 {unit}": f"next {unit}" for unit in ("week", "month", "year")},
}
# The small words that dateparser skips, though they change the value.
_SMALL_WORDS = {
    "de": "at=um,gegen; on=am; the=den,dem,der; from=von,ab; until=bis; and=und; oclock=uhr; "
    "next=nächsten,nächster,kommenden; last=letzten,letzter,vergangenen,vorigen; this=diesen; "
    "next next=übernächsten; after=nach; half to=halb; quarter=viertel; quarter to=dreiviertel; "
    "noon=mittag; midnight=mitternacht; in the morning=morgens,früh,am morgen,vormittags; "
    "today morning=heute morgen; something=guten morgen; in the evening=abends,abend,am abend; "
    "in the afternoon=nachmittags,nachmittag,am nachmittag,mittags; at night=nachts,nacht; "
    "30 minute=eine halbe stunde,einer halben stunde; 1.5=anderthalb,eineinhalb",
    "es": "at=a las,a la; the=el; of=de,del; until=hasta; and=y; minus=menos; a half=media; "
    "a quarter=cuarto; next=próximo,que viene; last=pasado; this=este; in=dentro de; "
    "before=antes de,antes del; after=después de,después del; overmorrow=pasado mañana; "
    "noon=mediodía; midnight=medianoche; today morning=esta mañana; today night=esta noche; "
    "in the morning=de la mañana,por la mañana,de la madrugada; today afternoon=esta tarde; "
    "in the afternoon=de la tarde,por la tarde; at night=de la noche,por la noche; "
    "30 minute=media hora; 15 minute=un cuarto de hora",
    "fr": "at=à,vers; the=le; and=et; minus=moins; a half=demie,demi; a quarter=quart,le quart; "
    "next=prochain; last=dernier,passé; this=ce,cet; before=avant; after=après; noon=midi; "
    "midnight=minuit; in the morning=du matin; morning=matin; in the evening=du soir; "
    "evening=soir; in the afternoon=de l'après-midi; afternoon=après-midi; "
    "30 minute=une demi-heure; 15 minute=un quart d'heure",
    "it": "at=alle,verso le; the=il; and=e; minus=meno; a half=mezza,mezzo; a quarter=un quarto; "
    "next=prossimo,prossima; last=scorso,scorsa; before=prima di; after=dopo; noon=mezzogiorno; "
    "midnight=mezzanotte; in the morning=di mattina,del mattino,mattina; overmorrow=dopodomani; "
    "in the afternoon=del pomeriggio,pomeriggio; in the evening=di sera,sera; at night=di notte; "
    "today evening=stasera; 30 minute=mezz'ora",
    "nl": "at=om,rond; on=op; and=en; next=volgende,aanstaande; last=vorige,afgelopen; "
    "before=voor; after=na; half to=half; quarter past=kwart over; quarter to=kwart voor; "
    "in the morning='s ochtends,'s morgens; in the afternoon='s middags; at night='s nachts; "
    "in the evening='s avonds; today evening=vanavond; tomorrow morning=morgenochtend; "
    "tomorrow evening=morgenavond; 30 minute=een half uur; 15 minute=een kwartier",
    "pt": "at=às; of=de; and=e; a half=meia; next=próximo,próxima,que vem; in=daqui a; "
    "last=passado,passada,último,última; before=antes de; after=depois de; to=para as; "
    "overmorrow=depois de amanhã; noon=meio-dia; midnight=meia-noite; 30 minute=meia hora; "
    "in the morning=da manhã,de manhã; in the afternoon=da tarde,à tarde; "
    "at night=da noite,à noite",
}


def translated(tokens: list[Token], language: str) -> list[Token]:
    """The tokens with every word in English, or marked as unknown."""
    english = [*_word_by_word(tokens, language)]
    words = [token.word for token in english]
    return [
        token._replace(word=word)
        for k, token in enumerate(english)
        if (word := _in_context(words, k))
    ]


def _word_by_word(tokens: list[Token], language: str) -> Iterator[Token]:
    words, glossary = [token.word for token in tokens], _glossary(language)
    numbers = {first: (digits, end) for first, end, digits in foreign_numbers(words, language)}
    k = 0
    while k < len(words):
        ends = range(min(k + _LONGEST, len(words)), k, -1)
        entries = [(glossary[key], end) for end in ends if (key := (*words[k:end],)) in glossary]
        if k in numbers:  # French "sept" is seven, but Spanish "segundo" is a second
            entries.insert(len(entries) if numbers[k][0].endswith("th") else 0, numbers[k])
        is_foreign = words[k].isalpha() and words[k] not in ("h", "t", "min")
        unknown = _UNKNOWN if is_foreign else words[k]
        english, end = max(entries, key=lambda entry: entry[1], default=(unknown, k + 1))
        yield from (Token(word, tokens[k].start, tokens[end - 1].end) for word in english.split())
        k = end


def _in_context(words: list[str], k: int) -> str:
    """The word that English would have here, if any."""
    word, before, after = words[k], words[max(k - 2, 0) : k], words[k + 1 : k + 3]
    follows_a_number = bool(before) and before[-1][0].isdecimal()
    if word == "." and follows_a_number and after and after[0] in MONTHS:  # "3. März"
        return ""
    if word in ("hour", "h") and follows_a_number and before[0] == "at":  # "à 8 heures"
        return "oclock"
    if word == "ago" and after and after[-1] not in UNITS and not {*before} & {*UNITS} - {"minute"}:
        return "before" if after[0][0].isdecimal() or after[0] in WEEKDAYS else word  # "vor acht"
    return word


@cache
def _glossary(language: str) -> dict[tuple[str, ...], str]:
    entries = [*_dateparser_entries(language)]
    for group in filter(None, _SMALL_WORDS.get(language, "").split("; ")):
        english, _, phrases = group.partition("=")
        entries += [(phrase, english) for phrase in phrases.split(",")]
    return {(*_WORD.findall(folded(phrase)),): english for phrase, english in entries}


def _dateparser_entries(language: str) -> Iterator[tuple[str, str]]:
    try:
        table = (
            import_module("dateparser.languages.loader").default_loader.get_locale(language).info
        )
    except ValueError:  # a language that it doesn't know
        return
    # Short forms are mostly other words too. A weekday can't be read without its "last" or "next".
    shortest = dict.fromkeys([*MONTHS, *UNITS], 3) | {"in": 2, "ago": 2}
    shortest |= dict.fromkeys(WEEKDAYS if language in _SMALL_WORDS else (), 5)
    for english, length in shortest.items():
        yield from ((phrase, english) for phrase in table.get(english, ()) if len(phrase) >= length)
    for meaning, english in _RELATIVE.items():
        yield from ((phrase, english) for phrase in table["relative-type"].get(meaning, ()))
