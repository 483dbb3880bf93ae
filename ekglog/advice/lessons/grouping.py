"""Makes one lesson of the causes that share a fix, or that are one mistake met under several names."""

from collections import defaultdict
from typing import NamedTuple

from ekglog.advice.lessons.endings import has_ended
from ekglog.advice.lessons.fixes import is_proven, pooled
from ekglog.advice.lessons.problems import Cause, Problem
from ekglog.advice.lessons.rows import LESSONS, RELATED, FixRow, IndexRow, LessonRow
from ekglog.parse.calls.programs import program_name
from ekglog.state.store.table import TableName, Tables

_MOST_FILED = 32
_TOTALS = ("count", "recovery_calls", "seconds", "unaided", "edited", "repeated")


class Group(NamedTuple):
    """The causes of one lesson. It has the id of the oldest, and a row with the evidence of all that stand."""

    id: str
    row: LessonRow
    members: dict[str, LessonRow]
    has_ended: bool


def new_row(found: Cause, at: float) -> LessonRow:
    lists = "agents signatures former_ids commands settings options occurrences chance_in excused"
    numbers = "fewest_words count sessions recovery_calls seconds unaided edited longest_lull chances told repeated"
    row: LessonRow = {name: [] for name in lists.split()} | dict.fromkeys(numbers.split(), 0)  # type: ignore[assignment]
    row.update({"last": at, "subject": found.subject, "error": found.error, "needs_fix": found.needs_fix, "fixes": {}})
    row.update({"clean": {}, "clean_before": {}, "misses": {}})
    row.update({"hint": "", "tool": "", "sessions_before": 0, "all_sessions_before": 0, "is_listed": False})
    return row


def family_of_cause(row: LessonRow) -> str:
    """Return what the cause shares with others that are the same mistake, even with no fix, or an empty text."""
    problem = row["subject"]["problem"]
    if problem == Problem.NO_MODULE and not row["needs_fix"]:
        folder, _, program = row["subject"]["owner"].rpartition("/")
        return f"{problem} {folder} {program_name(program)}"
    server = row["tool"].rpartition("__")[0]
    if problem == Problem.FAILING_TOOL and server and not row["needs_fix"]:
        return f"{problem} {server} {row['signatures'][0]}"
    return problem if problem in (Problem.UNQUOTED, Problem.MOVED_SHELL) else ""


def file_under(tables: Tables, index: TableName[IndexRow], key: str, lesson: str) -> list[str]:
    """File a cause, and return all that are under the key. Where there are too many, the oldest unlisted one goes."""
    row, at = tables[index][key], (tables[LESSONS][lesson] or {"last": 0.0})["last"]
    filed = [*(each for each in row["lessons"] if each != lesson), lesson] if row else [lesson]
    if len(filed) > _MOST_FILED:
        filed.remove(min(filed[:-1], key=lambda each: bool((known := tables[LESSONS][each]) and known["is_listed"])))
    tables[index][key] = {"last": max(at, row["last"]) if row else at, "lessons": filed}
    return filed


def relate(key: str, lesson: str, tables: Tables) -> None:
    """File a cause under its fix or its family, and list all those there once they have come in two sessions."""
    rows = list(filter(None, map(tables[LESSONS].__getitem__, file_under(tables, RELATED, key, lesson))))
    if len({each["session"] for row in rows for each in row["occurrences"]}) >= 2:
        for row in rows:
            row["is_listed"] = True


def related_rows(key: str, tables: Tables) -> dict[str, LessonRow]:
    """Return a cause's row, and the rows of those that may make one lesson with it."""
    found, keys = dict[str, LessonRow](), [key]
    for _ in range(3):
        found |= {each: row for each in keys if (row := tables[LESSONS][each])}
        shared = {each for row in found.values() for each in (*row["fixes"], family_of_cause(row)) if each}
        keys = [each for link in sorted(shared) if (filed := tables[RELATED][link]) for each in filed["lessons"]]
    return found


def grouped(rows: dict[str, LessonRow]) -> list[Group]:
    """Return the groups that have come in two sessions or more."""
    rows = dict(sorted(rows.items(), key=lambda item: (item[1]["occurrences"][0]["at"], item[0])))
    fixes = _pooled_fixes(list(rows.values()))
    places = {key: _best_fix(row, fixes) for key, row in rows.items()}
    for key, row in rows.items():
        if family := family_of_cause(row):
            kin = (place for other, place in places.items() if place and family_of_cause(rows[other]) == family)
            # A module that needs a step of its own is a lesson of its own, but all quoting is one.
            is_one = row["subject"]["problem"] != Problem.NO_MODULE
            serving = (place for place in kin if not place.startswith("first") or place.count(" ") < 2)
            places[key] = family if is_one else places[key] or next(serving, family)
    members: dict[str, dict[str, LessonRow]] = defaultdict(dict)
    for key, row in rows.items():
        members[places[key] or key][key] = row
    groups = []
    for each in members.values():
        standing = [row for row in each.values() if not has_ended(row)]
        is_over = len({occurrence["session"] for row in standing for occurrence in row["occurrences"]}) < 2
        row = _merged(list(each.values()) if is_over else standing)
        groups += [Group(next(iter(each)), row, each, is_over)] * (row["sessions"] >= 2)
    return groups


def _pooled_fixes(rows: list[LessonRow]) -> dict[str, FixRow]:
    fixes = defaultdict(list)
    for row in rows:
        for key, fix in row["fixes"].items():
            fixes[key].append(fix)
    return {key: pooled(each) for key, each in fixes.items()}


def _best_fix(row: LessonRow, fixes: dict[str, FixRow]) -> str:
    """Return the key of the proven fix that best serves the cause. Once in many sessions is a coincidence."""
    own = (key for key, fix in row["fixes"].items() if 3 * len(fix["credit"]) >= min(row["sessions"], 6))
    proven = [key for key in own if is_proven(fixes[key], row["unaided"])]
    return max(proven, key=lambda key: (fixes[key]["harmless"], sum(fixes[key]["credit"].values())), default="")


def _merged(rows: list[LessonRow]) -> LessonRow:
    """Return the most frequent row, with the evidence of them all."""
    if len(rows) == 1:
        return rows[0]
    merged = max(rows, key=lambda row: (not row["needs_fix"], row["sessions"])).copy()
    occurrences = sorted((each for row in rows for each in row["occurrences"]), key=lambda each: -each["at"])
    merged["occurrences"] = sorted(
        {each["session"]: each for each in occurrences}.values(), key=lambda each: each["at"]
    )
    merged["sessions"] = len(merged["occurrences"]) + sum(row["sessions"] - len(row["occurrences"]) for row in rows)
    merged["fixes"], merged["last"] = _pooled_fixes(rows), max(row["last"] for row in rows)
    merged["chances"], merged["told"] = min(row["chances"] for row in rows), max(row["told"] for row in rows)
    merged["agents"] = sorted({agent for row in rows for agent in row["agents"]})
    merged.update({name: sum(row[name] for row in rows) for name in _TOTALS})  # type: ignore[literal-required,typeddict-item]
    return merged
