import pytest

from c2f_hf.examples.request_language import choose_locale
from c2f_hf.values.locales import Locale

GERMAN = [
    "Überweise bitte zwanzig Euro an meine Schwester",
    "Stell den Wecker für morgen früh auf halb sieben",
    "Wie wird das Wetter am Wochenende in München?",
    "Schalte das Licht in der Küche aus und schließe die Tür",
]
ENGLISH = [
    "pay José Müller for the café",
    "book a table at Chez François",
    "what is the weather in São Paulo",
]
TERSE = ["play jazz", "volume 5", "mute", "pause", "next song", "play Adele", "volume up", "stop"]


@pytest.mark.parametrize(
    ("name", "requests", "expected"),
    [
        (None, GERMAN, "de"),
        (None, ["licht an", "licht aus", "wecker um sieben", "musik lauter", "timer stop"], "de"),
        (None, ENGLISH, "en-US"),
        (None, TERSE, "en-US"),
        (None, [text.upper() for text in TERSE], "en-US"),
        (None, ["pay Mira 5", "pay Noor 12", "send Keiko 40", "balance"], "en-US"),
        (None, ["1 2"], "en-US"),
        ("fr", GERMAN, "fr"),
    ],
)
def test_the_locale_is_the_one_named_or_that_of_the_requests(name, requests, expected):
    assert choose_locale(name, requests) == Locale.named(expected)
