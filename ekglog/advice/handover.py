"""Escalations that ended sessions left open in a checkout."""

from __future__ import annotations

from ekglog.advice.advisor import Advisor
from ekglog.base.text import safe_name
from ekglog.base.times import HOUR

# A client that crashes or is killed reports no end.
_PRESUMED_ENDED = 2 * HOUR
_MOST_TOLD = 2


def left_open(advisor: Advisor, checkout: str, session: str) -> list[str]:
    """Newest first. A session that is resumed hears of its own as well."""
    store = advisor.store
    told: dict[str, str] = {}
    row = store["stuck"][safe_name(checkout)]
    for task, chain_id in reversed(row["chains"]) if row else ():
        for chain in advisor.open_chains(task):
            if chain["id"] != chain_id or advisor.at - chain["last"] > advisor.settings.window(chain["kind"]):
                continue
            own = chain.get("session") == safe_name(session)
            other = store["sessions"][chain.get("session", task)]
            if own or not other or other.get("ended") or advisor.at - other["last"] > _PRESUMED_ENDED:
                who = "This session was" if own else "An earlier session in this checkout ended"
                told.setdefault(chain_id, f"{who} stuck. {advisor.advise_on(chain).message}")
    return list(told.values())[:_MOST_TOLD]
