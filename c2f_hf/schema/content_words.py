"""The words of requests and of a schema's names that say something."""

import re
from collections.abc import Iterable

from ..text.plurals import singular

_IN_A_NAME = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_STEM = 5  # letters that the words of one family share, as employee and employment do
_LONGEST_DESCRIPTION = 200  # characters that are read

# Words that ask for nothing by themselves. In other languages, the examples' common words serve.
SMALL_WORDS = frozenset(
    """a about after again all also am an and any are around as at be been by can could d did do
    does for from get give go going got had has have he hello her here hey hi him his how i if in
    into is it its just kindly let like ll m make may me might mine must my need now of off ok okay
    on one or our out over please pls re s second shall she should so some t than thank thanks that
    the their them then there these they this those to too up us ve very want wanna was we were what
    when where which who will with would you your""".split()
)


def as_words(name: str, description: str = "") -> str:
    """`set_alarm` and its description, as text for the encoder."""
    words = _IN_A_NAME.sub(" ", name).strip()
    return (f"{words}: {description}" if description else words)[:_LONGEST_DESCRIPTION]


def stem(word: str) -> str:
    return singular(word.casefold())[:_STEM]


def stems(words: Iterable[str]) -> set[str]:
    """Of the content words among these."""
    return {stem(word) for word in words if word.isalpha() and word.casefold() not in SMALL_WORDS}
