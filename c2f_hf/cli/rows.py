"""A query's rows, laid out for a terminal."""

from collections.abc import Iterator, Sequence

_WIDEST = 40  # characters to which a column is padded; a longer cell is still shown whole


def printable(text: str) -> str:
    """With line breaks and other control characters as escapes."""
    return "".join(own if own.isprintable() else repr(own)[1:-1] for own in text)


def as_table(
    columns: Sequence[str], rows: Sequence[Sequence[object]], is_cut: bool
) -> Iterator[str]:
    header, *body = ([_shown(cell) for cell in row] for row in (columns, *rows))
    widths = [min(max(map(len, own)), _WIDEST) for own in zip(header, *body, strict=True)]
    for row in (header, ["-" * width for width in widths], *body):
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
    yield f"({'the first ' * is_cut}{len(rows):,} row{'s' * (len(rows) != 1)})"


def _shown(cell: object) -> str:
    """A float as SQLite's own shell writes it."""
    return printable(
        "NULL" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell)
    )
