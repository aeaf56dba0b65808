"""The time from which relative dates count."""

from datetime import date, datetime
from typing import Any

from ...errors import InputError, shortened


def read_now(now: Any) -> datetime:
    """What relative dates count from: a `datetime`, a `date`, ISO text, or None for the clock."""
    if now is None:
        return datetime.now()
    text = now.isoformat() if isinstance(now, date) else str(now)
    try:
        if text.isdigit() and len(text) > len("YYYYMMDD"):  # Unix time, which can pass for ISO
            raise ValueError
        return now if isinstance(now, datetime) else datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"now must be an ISO time, such as 2027-03-10T09:00, not {shortened(text)}"
        ) from None
