"""Trains three tabular learners on demand, by replaying the stored episodes of one task type."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from ekglog.state.trackers.experience import EpisodeAttempt

ALGORITHMS = ("q-learning", "sarsa", "actor-critic")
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
    actions = [attempt["strategy"] for attempt in attempts]
    states = [state_after(failures, last) for failures, last in enumerate(["", *actions[:-1]])]
    rewards = [attempt["reward"] for attempt in attempts]
    return map(Transition, states, actions, rewards, [*states[1:], None], [*actions[1:], ""])


def train(algorithm: str, transitions: list[Transition], state: State) -> dict[str, float]:
    """Return each action's worth in `state`, averaged over the later updates, since a fixed rate never settles."""
    values: Values = defaultdict(dict)
    for transition in transitions:
        values[transition.state][transition.action] = 0.0
    update = _actor_critic(values, transitions) if algorithm == "actor-critic" else partial(_move, algorithm, values)
    averages, rng = dict.fromkeys(values[state], 0.0), random.Random(0)
    rounds = _UPDATES // len(transitions) + 1
    order = [step for _ in range(rounds) for step in rng.sample(transitions, len(transitions))]
    later = len(order) // 2
    for done, transition in enumerate(order):
        update(transition)
        for action in averages if done >= later else ():
            averages[action] += values[state][action] / (len(order) - later)
    return averages


def _move(algorithm: str, values: Values, step: Transition) -> None:
    """Learn the worth of an action if the best ones follow (Q-learning), or if agents go on as they did (SARSA)."""
    following = values[step.next_state] if step.next_state else {"": 0.0}
    future = following[step.next_action] if algorithm == "sarsa" else max(following.values())
    values[step.state][step.action] += RATE * (step.reward + DISCOUNT * future - values[step.state][step.action])


def _actor_critic(preferences: Values, transitions: list[Transition]) -> Callable[[Transition], None]:
    """Return an update that moves a softmax policy by a critic's surprise, allowing for what the agents chose."""
    critic: defaultdict[State | None, float] = defaultdict(float)
    visits = Counter(step.state for step in transitions)
    choices = Counter((step.state, step.action) for step in transitions)

    def update(step: Transition) -> None:
        policy = _softmax(preferences[step.state])
        correction = policy[step.action] * visits[step.state] / choices[step.state, step.action]
        error = step.reward + DISCOUNT * critic[step.next_state] - critic[step.state]
        surprise = min(correction, _LARGEST_CORRECTION) * error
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
