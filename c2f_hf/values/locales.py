"""How a place writes its numbers and dates."""

import re
from dataclasses import dataclass
from importlib import import_module

from ..errors import InputError, shortened


@dataclass(frozen=True)
class Locale:
    """The conventions that settle an ambiguous value, such as "1,250" or "03/04".

    The fields are plain data, so that a checkpoint holds them and parses without Babel.
    """

    name: str = "en-US"
    decimal_mark: str = "."
    date_order: str = "MDY"
    first_weekday: int = 6  # Monday is 0

    @property
    def language(self) -> str:
        return self.name.partition("-")[0]

    @classmethod
    def named(cls, name: str) -> "Locale":
        """The locale that Babel knows by a name such as "de", "de-DE" or "en_GB"."""
        babel = import_module("babel")
        try:
            found = babel.Locale.parse(name.replace("-", "_"))
        except (babel.UnknownLocaleError, ValueError, AttributeError):
            raise InputError(
                f"unknown locale {shortened(str(name))}: give one such as 'en-GB' or 'de'"
            ) from None
        fields = re.findall("[dMy]", re.sub("'.*?'", "", found.date_formats["short"].pattern))
        return cls(
            name=str(found).replace("_", "-"),
            decimal_mark=found.number_symbols["latn"]["decimal"],
            date_order="".join(dict.fromkeys(fields)).upper(),
            first_weekday=found.first_week_day,
        )


EN_US = Locale()
