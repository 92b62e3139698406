"""A day or a month named in a question, and the notes that were written about then."""

import re
import sqlite3
from datetime import date, timedelta

from memsyncd.index import paths
from memsyncd.index.lexicon import MONTHS

_DAYS_BEFORE, _DAYS_AFTER = 3, 14  # Things are mostly written down after they happen.
_MONTH, _DAY = f"(?P<month>{'|'.join(MONTHS)})", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>[12]\d{3})"
_SPELLINGS = (
    rf"{_YEAR}-(?P<month>\d\d)-{_DAY}",
    rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
    rf"{_MONTH},? (?:of )?{_YEAR}",
    rf"(?:in|of|during) {_MONTH}",
)


def nearness(db: sqlite3.Connection, text: str, where: paths.Condition) -> dict[int, float]:
    """1 for each note dated in the period, and less for those dated around it."""
    if not (re.search(r"\d-\d", text) or any(month.lower() in text.lower() for month in MONTHS)):
        return {}
    spelled = (re.search(rf"\b{spelling}\b", text, re.I) for spelling in _SPELLINGS)
    if not (named := next(filter(None, spelled), None)):
        return {}
    found, fields = {}, named.groupdict()
    query = f"SELECT id, date FROM notes JOIN files USING (id) WHERE date NOT NULL AND {where[0]}"
    for note, day in db.execute(query, where[1]):
        written = date.fromisoformat(day)
        if period := _period(fields, written.year):
            early, late = (period[0] - written).days, (written - period[1]).days
            distance = max(early / _DAYS_BEFORE, late / _DAYS_AFTER, 0)
            if distance < 1:
                found[note] = 1 - distance
    return found


def _period(fields: dict[str, str], usual_year: int) -> tuple[date, date] | None:
    name, day = fields["month"].title(), fields.get("day")
    try:
        month = MONTHS.index(name) + 1 if name in MONTHS else int(name)
        first = date(int(fields.get("year") or usual_year), month, int(day or 1))
        next_month = (first.replace(day=28) + timedelta(4)).replace(day=1)
    except (ValueError, OverflowError):
        return None
    return first, first if day else next_month - timedelta(1)
