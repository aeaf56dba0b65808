"""The one error for a user's mistake, and the stated limits on input."""

from collections.abc import Iterator
from contextlib import contextmanager

MAX_CHARACTERS = 20_000  # of an utterance or a target
MAX_WORDS = 2_048  # of an utterance; a punctuation mark is a word
MAX_TARGET_TOKENS = 2_048  # sketch tokens plus values
MAX_NESTING = 64
MAX_BEAMS = 4_096
MAX_SEARCH = 16 * MAX_WORDS  # an utterance's words, times the beams
MAX_TOOLS = 1_024
MAX_SCHEMA_NESTING = 16
MAX_SCHEMA_PARTS = 20_000  # in a list of tools, with each $ref written out
MAX_LISTED_VALUES = 200_000  # likewise, in all its enums and examples
MAX_ALTERNATIVES = 256  # objects that one argument may be, times those within them
MAX_NAMES = 1_536  # tables and columns of a schema; they count towards a question's MAX_WORDS
MAX_SCHEMA_CHARACTERS = 200_000
MAX_TABLE_BYTES = 32 << 20  # of a file other than SQLite that serves as a database

NEEDS_TOOLS = "a parser that reads tools ties each request to them: use `Parser` or the pipeline"


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause."""


class UnsupportedOption(InputError, TypeError):
    """An option of transformers that a parser can't follow."""


@contextmanager
def naming(file: object) -> Iterator[None]:
    """Put a file's name before whatever is wrong with it, or keeps it from being read."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except OSError as error:
        raise InputError(f"{file}: {error.strerror or error}") from None


def check_limit(count: int, limit: int, subject: str, unit: str) -> None:
    if count > limit:
        raise InputError(f"{subject} has {count:,} {unit}; the limit is {limit:,}")


def check_search(words: int, beams: int) -> None:
    if words * beams > MAX_SEARCH:
        raise InputError(
            f"{beams:,} beams or results are too many for {words:,} words: "
            f"the limit of their product is {MAX_SEARCH:,}"
        )


def check_text(text: object, subject: str) -> None:
    """Refuse what is not text, or is too long to be worth reading."""
    if not isinstance(text, str):
        raise InputError(f"{subject} must be a string, not {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{subject} is longer than the limit of {MAX_CHARACTERS:,} characters")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{subject} is not valid UTF-8 text") from None


def first_line(error: BaseException | str) -> str:
    """Another library's error, cut down to fit in one of ours."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def shortened(text: str) -> str:
    """A user's text, quoted and cut down to fit in a message."""
    return repr(text if len(text) <= 60 else text[:59] + "…")
