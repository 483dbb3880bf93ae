"""Tells the errors that someone can act on from those of ordinary work."""

import re

from ekglog.advice.lessons.queries import error_record, lessons_of_family
from ekglog.parse.calls.outcome import NO_TEXT
from ekglog.state.store.table import Tables
from ekglog.state.trackers.activity import PeriodError
from ekglog.state.trackers.feedback import latest_verdict

# These teach no lesson, since they pass by themselves, but how often they come is news.
_OUTAGES = ("rate_limit", "overloaded", "timeout", "server_error", "network", "exception")
# The text ends on a count of failures, an exit code or a job's verdict, and so gives no cause.
_BARE = (
    r"(?i)(?:(?:<n>|\d) (?:\w+ )?(?:fail\w*|errors?|problems?)(?:(?:,| and| in) (?:<n>|\d+) \w+)*"
    r"|\bfail(?:ures|ed)?:? (?:<n>|\d+|<duration>)"
    rf"|\bexit\w*(?: with| non-zero| code| status)*\W+(?:<n>|\d+)|{NO_TEXT})(?:[\W\d]|<\w+>|https?:\S++|\bin\b)*+$"
)


def is_actionable(error: PeriodError, tables: Tables) -> bool:
    """Tell whether the error is one thing that is wrong, and neither ordinary work nor a client's etiquette."""
    if error.is_red_check or error.category == "edit_mismatch":
        return False
    if error.category == "unknown" and re.search(_BARE, error.text):
        return False
    subjects = [found for key in lessons_of_family(tables, error.id) if (found := error_record(tables, key))]
    if latest_verdict([error.id, *(each.id for each in subjects)], tables) == "unhelpful":
        return False
    if error.category in _OUTAGES or not subjects:
        return True
    # Different paths that are missing share a family, and their sum says nothing of any of them.
    is_mixture = len({each.error for each in subjects}) > 1
    # An error of no known kind may be too vague for a lesson, and still name its cause.
    return not is_mixture and (error.category == "unknown" or not all(each.is_routine for each in subjects))
