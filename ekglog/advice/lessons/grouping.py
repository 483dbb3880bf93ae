"""Makes one lesson of the causes that share a fix, or that are one mistake met under several names."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from ekglog.advice.lessons.endings import has_ended
from ekglog.advice.lessons.fixes import is_proven, pooled
from ekglog.advice.lessons.problems import Problem
from ekglog.advice.lessons.rows import LESSONS, RELATED, FixRow, IndexRow, LessonRow, filed_under
from ekglog.parse.calls.programs import program_name
from ekglog.state.store.table import TableName, Tables

_MOST_FILED = 32
_TOTALS = ("count", "recovery_calls", "seconds", "unaided", "edited", "repeated")


@dataclass
class Group:
    """The causes of one lesson. It has the id of the oldest, and a row with the evidence of all that stand."""

    id: str
    row: LessonRow
    # The causes, by their ids.
    members: dict[str, LessonRow]
    has_ended: bool


def family_of_cause(row: LessonRow) -> str:
    """Return what the cause shares with others that are the same mistake, even with no fix, or an empty text."""
    problem = row.cause.problem
    if problem == Problem.NO_MODULE and not row.needs_fix:
        folder, _, program = row.cause.owner.rpartition("/")
        return f"{problem} {folder} {program_name(program)}"
    server = row.tool.rpartition("__")[0]
    if problem == Problem.FAILING_TOOL and server and not row.needs_fix:
        return f"{problem} {server} {row.signatures[0]}"
    return problem if problem in (Problem.UNQUOTED, Problem.MOVED_SHELL) else ""


def file_under(tables: Tables, index: TableName[IndexRow], key: str, row: LessonRow) -> None:
    """File a cause under a key. Where there are too many, the oldest unlisted one goes."""
    entry, own = tables[index][key] or IndexRow(row.last), row.cause.id
    others = [each for each in entry.lessons if each != own]
    if len(others) >= _MOST_FILED:
        others.remove(min(others, key=lambda each: bool((known := tables[LESSONS][each]) and known.is_listed)))
    tables[index][key] = IndexRow(max(row.last, entry.last), [*others, own])


def relate(key: str, row: LessonRow, tables: Tables) -> None:
    """File a cause under its fix or its family, and list all those there once they have come in two sessions."""
    file_under(tables, RELATED, key, row)
    rows = filed_under(tables, RELATED, key).values()
    if _sessions_in(rows) >= 2:
        for each in rows:
            each.is_listed = True


def _sessions_in(rows: Iterable[LessonRow]) -> int:
    return len({each.session for row in rows for each in row.occurrences})


def group_with_fix(key: str, tables: Tables) -> Group | None:
    """Return the group that a cause is in, unless no fix has been seen for it or for the causes related to it."""
    found = {key: row} if (row := tables[LESSONS][key]) else {}
    for _ in range(2):
        links = {link for each in found.values() for link in (*each.fixes, family_of_cause(each)) if link}
        found |= filed_under(tables, RELATED, *links)
    groups = grouped(found) if any(each.fixes for each in found.values()) else []
    return next((group for group in groups if key in group.members), None)


def grouped(rows: dict[str, LessonRow]) -> list[Group]:
    """Return the groups that have come in two sessions or more."""
    rows = dict(sorted(rows.items(), key=lambda item: (item[1].occurrences[0].at, item[0])))
    fixes = _pooled_fixes(list(rows.values()))
    places = {key: _best_fix(row, fixes) for key, row in rows.items()}
    for key, row in rows.items():
        if family := family_of_cause(row):
            kin = (place for other, place in places.items() if place and family_of_cause(rows[other]) == family)
            # A module that needs a step of its own is a lesson of its own, but all quoting is one.
            is_one = row.cause.problem != Problem.NO_MODULE
            serving = (place for place in kin if not place.startswith("first") or place.count(" ") < 2)
            places[key] = family if is_one else places[key] or next(serving, family)
    members: dict[str, dict[str, LessonRow]] = defaultdict(dict)
    for key, row in rows.items():
        members[places[key] or key][key] = row
    groups = []
    for each in members.values():
        standing = [row for row in each.values() if not has_ended(row)]
        is_over = _sessions_in(standing) < 2
        row = _merged(list(each.values()) if is_over else standing)
        groups += [Group(next(iter(each)), row, each, is_over)] * (row.sessions >= 2)
    return groups


def _pooled_fixes(rows: list[LessonRow]) -> dict[str, FixRow]:
    fixes = defaultdict(list)
    for row in rows:
        for key, fix in row.fixes.items():
            fixes[key].append(fix)
    return {key: pooled(each) for key, each in fixes.items()}


def _best_fix(row: LessonRow, fixes: dict[str, FixRow]) -> str:
    """Return the key of the proven fix that best serves the cause. Once in many sessions is a coincidence."""
    own = (key for key, fix in row.fixes.items() if 3 * len(fix.credit) >= min(row.sessions, 6))
    proven = [key for key in own if is_proven(fixes[key], row.unaided)]
    return max(proven, key=lambda key: (fixes[key].harmless, sum(fixes[key].credit.values())), default="")


def _merged(rows: list[LessonRow]) -> LessonRow:
    """Return the most frequent row, with the evidence of them all."""
    if len(rows) == 1:
        return rows[0]
    latest_first = sorted((each for row in rows for each in row.occurrences), key=lambda each: -each.at)
    occurrences = sorted({each.session: each for each in latest_first}.values(), key=lambda each: each.at)
    return replace(
        max(rows, key=lambda row: (not row.needs_fix, row.sessions)),
        last=max(row.last for row in rows),
        occurrences=occurrences,
        sessions=len(occurrences) + sum(row.sessions - len(row.occurrences) for row in rows),
        fixes=_pooled_fixes(rows),
        chances=min(row.chances for row in rows),
        told=max(row.told for row in rows),
        agents=sorted({agent for row in rows for agent in row.agents}),
        **{name: sum(getattr(row, name) for row in rows) for name in _TOTALS},
    )
