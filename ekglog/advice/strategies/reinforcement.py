"""Trains three tabular learners on demand, by replaying the stored episodes of one task type."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ekglog.state.trackers.experience import EpisodeAttempt

RATE = 0.1
DISCOUNT = 0.95
_UPDATES = 40_000
_DEEPEST_STATE = 3
_LARGEST_CORRECTION = 3.0

# How many attempts have failed, and the strategy of the last.
State = tuple[int, str]
Values = defaultdict[State, dict[str, float]]


class Transition(NamedTuple):
    state: State
    action: str
    reward: float
    # None where the episode ended.
    next_state: State | None
    next_action: str


def state_after(failures: int, strategy: str) -> State:
    return min(failures, _DEEPEST_STATE), strategy


def transitions_of(attempts: list[EpisodeAttempt]) -> Iterator[Transition]:
    state = state_after(0, "")
    for done, attempt in enumerate(attempts, 1):
        action, reward = attempt["strategy"], attempt["reward"]
        following = state_after(done, action)
        if done < len(attempts):
            yield Transition(state, action, reward, following, attempts[done]["strategy"])
        else:
            yield Transition(state, action, reward, None, "")
        state = following


def train(algorithm: str, transitions: list[Transition], state: State) -> dict[str, float]:
    """Return each action's worth in `state`, averaged over the later updates, since a fixed rate never settles."""
    values: Values = defaultdict(dict)
    for transition in transitions:
        values[transition.state][transition.action] = 0.0
    update = ALGORITHMS[algorithm](values, transitions)
    averages, rng = dict.fromkeys(values[state], 0.0), random.Random(0)
    order = [
        step for _ in range(_UPDATES // len(transitions) + 1) for step in rng.sample(transitions, len(transitions))
    ]
    later = len(order) // 2
    for done, transition in enumerate(order):
        update(transition)
        for action in averages if done >= later else ():
            averages[action] += values[state][action] / (len(order) - later)
    return averages


def _q_learning(values: Values, _: list[Transition]) -> Callable[[Transition], None]:
    """Return an update that learns the worth of an action if the best ones follow."""
    return lambda step: _move(values, step, max(values[step.next_state].values()) if step.next_state else 0.0)


def _sarsa(values: Values, _: list[Transition]) -> Callable[[Transition], None]:
    """Return an update that learns the worth of an action if the agents go on as they really did."""
    return lambda step: _move(values, step, values[step.next_state][step.next_action] if step.next_state else 0.0)


def _move(values: Values, step: Transition, future: float) -> None:
    values[step.state][step.action] += RATE * (step.reward + DISCOUNT * future - values[step.state][step.action])


def _actor_critic(preferences: Values, transitions: list[Transition]) -> Callable[[Transition], None]:
    """Return an update that moves a softmax policy by a critic's surprise, allowing for what the agents chose."""
    critic: defaultdict[State | None, float] = defaultdict(float)
    visits = Counter(step.state for step in transitions)
    choices = Counter((step.state, step.action) for step in transitions)

    def update(step: Transition) -> None:
        policy = _softmax(preferences[step.state])
        correction = min(
            policy[step.action] * visits[step.state] / choices[step.state, step.action], _LARGEST_CORRECTION
        )
        surprise = correction * (step.reward + DISCOUNT * critic[step.next_state] - critic[step.state])
        critic[step.state] += RATE * surprise
        for action, chance in policy.items():
            preferences[step.state][action] += RATE * surprise * ((action == step.action) - chance)

    return update


def _softmax(preferences: dict[str, float]) -> dict[str, float]:
    """Return each action's chance. A tenth is spread evenly, so that early luck cannot shut an action out."""
    highest = max(preferences.values())
    weights = {action: math.exp(preference - highest) for action, preference in preferences.items()}
    total = sum(weights.values())
    return {action: 0.9 * weight / total + 0.1 / len(weights) for action, weight in weights.items()}


ALGORITHMS = {"q-learning": _q_learning, "sarsa": _sarsa, "actor-critic": _actor_critic}
