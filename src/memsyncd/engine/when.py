"""Times and durations as people type them."""

import re
from datetime import datetime, timedelta

from memsyncd.errors import MemsyncdError

_UNITS = {
    "s|secs?|seconds?": 1,
    "m|mins?|minutes?": 60,
    "h|hrs?|hours?": 3600,
    "d|days?": 86400,
    "w|weeks?": 7 * 86400,
    "mo|months?": 30 * 86400,
    "y|years?": 365 * 86400,
}
_PART = r"(\d{1,6}(?:\.\d+)?|an? |last |)[ .]*([a-z]+)[ ,]*"


def duration(text: str) -> float | None:
    """Seconds in `90m`, `1h30m`, `2 days` or `a week`."""
    total, rest = 0.0, text.strip().lower()
    while part := re.match(_PART, rest):
        unit = next((size for names, size in _UNITS.items() if re.fullmatch(names, part[2])), None)
        if unit is None:
            return None
        total += unit * (float(part[1]) if part[1][:1].isdigit() else 1)
        rest = rest[part.end() :]
    return total if total and not rest else None


def moment(text: str, *, end_of_day: bool) -> float:
    """A point in time. A bare date means its first or its last second."""
    from dateutil import parser

    now, words = datetime.now(), text.strip().lower()
    day = datetime.combine(now, (datetime.max if end_of_day else datetime.min).time())
    named = {
        "now": now,
        "today": day,
        "yesterday": day - timedelta(days=1),
        "this week": day - timedelta(days=day.weekday()),
        "this month": day.replace(day=1),
    }
    if words in named:
        return named[words].timestamp()
    if seconds := duration(re.sub(r"[ .]ago$", "", words)):
        return now.timestamp() - seconds
    has_time = re.search(r"\d:\d|\d ?[ap]m\b|\dt\d", words)
    default = datetime.combine(now, datetime.min.time()) if has_time else day
    try:
        if words.isdigit() and len(words) != 8:
            raise ValueError(text)
        day_first = (False,) if re.match(r"\d{4}", words) else (False, True)
        readings = {parser.parse(text, default=default, dayfirst=first) for first in day_first}
        if len(readings) == 1:
            found = readings.pop()
            is_weekday = words.isalpha() and words[:3] == f"{found:%a}".lower()
            return (found - timedelta(weeks=is_weekday and found > day)).timestamp()
    except (ValueError, OverflowError):
        raise MemsyncdError(
            f"`{text}` is not a time. Try `2027-01-31`, `2027-01-31 14:00`, `yesterday` or `3d`."
        ) from None
    spelled = " or ".join(sorted(f"{reading:%Y-%m-%d}" for reading in readings))
    raise MemsyncdError(f"`{text}` can be read two ways. Write {spelled}.")


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def readable(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"
