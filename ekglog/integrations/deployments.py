"""Chooses which of a group of LiteLLM's deployments to use."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ekglog.advice.policy.answers import Rank

# A deployment that is listed earlier is preferred, while its score is this close to the best.
_MARGIN = 0.05
_TRIAL_EVERY = 5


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
