"""Names LiteLLM's deployments for the log, and chooses which of a group to use."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile

from ekglog.advice.policy.answers import Rank

# From here on, a URL's path names the API or the model, not the endpoint.
_API_PATH = r"v\d\w*|chat|completions|embeddings|messages|responses|models?"
# A deployment that is listed earlier is preferred, while its score is this close to the best.
_MARGIN = 0.05
_TRIAL_EVERY = 5


def provider_name(provider: str, api_base: str | None) -> str:
    """Return `openai` at its usual address, else `openai@host:port:path`. A slash would start the model's name."""
    authority, *parts = re.sub(r"^[\w+]*://|[?#].*", "", str(api_base or "")).split("/")
    host = authority.rpartition("@")[2]
    if not host or host == "generativelanguage.googleapis.com" or host.startswith(f"api.{provider.split('_')[0]}."):
        return provider
    path = takewhile(lambda part: not re.fullmatch(_API_PATH, part), filter(None, parts))
    return f"{provider}@{':'.join((host, *path))}"


class DeploymentChooser:
    """Chooses by rank, but gives a deployment that failed another try, since ranks learn only from calls."""

    def __init__(self) -> None:
        self._passed_over: Counter[str] = Counter()

    def choose(self, names: Sequence[str], ranks: Mapping[str, Rank], tried: Sequence[str]) -> str:
        """Choose among `names`, in order of preference. `tried` has failed this request already, the latest last."""
        fresh = [name for name in names if name not in tried]
        if not fresh:
            return min(names, key=lambda name: -tried[::-1].index(name))
        if not all(name in ranks for name in fresh):
            return fresh[0]
        for name in fresh:
            if ranks[name].state == "cooling":
                self._passed_over[name] = _TRIAL_EVERY
        best = max(fresh, key=lambda name: ranks[name].score)
        ready = [name for name in fresh if ranks[name].state != "cooling"]
        for name in ready:
            self._passed_over[name] += 1
            is_due = self._passed_over[name] >= _TRIAL_EVERY and not tried
            if is_due or ranks[name].score >= ranks[best].score - _MARGIN:
                self._passed_over[name] = 0
                return name
        return best
