"""Groups tasks into families by their words and tools. It is given no outcomes, so it cannot fit itself to them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

Vector = dict[str, float]

_CLOSE = 0.25
_SAME_FAMILY = 0.45
_TOOL_WEIGHT = 0.5
_CENTRE_FEATURES = 40
_ROUNDS = 3


def vectors_of(tasks: list[tuple[list[str], list[str]]]) -> list[Vector]:
    """Weigh each task's terms and tools. Rare ones weigh more, but those of one task alone can link nothing."""
    features = [
        {**{f"tool:{tool}": _TOOL_WEIGHT for tool in tools}, **dict.fromkeys(terms, 1.0)} for terms, tools in tasks
    ]
    counts = Counter(feature for task in features for feature in task)
    rarity = {name: math.log(len(tasks) / times + 0.1) for name, times in counts.items() if times > 1}
    return [unit({name: weight * rarity[name] for name, weight in task.items() if name in rarity}) for task in features]


def unit(vector: Vector) -> Vector:
    length = math.hypot(*vector.values())
    return {name: weight / length for name, weight in vector.items()} if length else {}


def cosine(one: Vector, other: Vector) -> float:
    return sum(weight * other[name] for name, weight in one.items() if name in other)


def centre(vectors: Iterable[Vector]) -> Vector:
    total: Vector = {}
    for vector in vectors:
        for name, weight in vector.items():
            total[name] = total.get(name, 0.0) + weight
    return unit(dict(sorted(total.items(), key=lambda item: (-item[1], item[0]))[:_CENTRE_FEATURES]))


def cluster(vectors: list[Vector]) -> list[list[int]]:
    """Return the positions in each family, largest family first."""
    groups = _gather(vectors, [], _CLOSE)
    for _ in range(_ROUNDS):
        centres = [centre(vectors[member] for member in group) for group in groups]
        merged = [[m for at in kin for m in groups[at]] for kin in _gather(centres, [], _SAME_FAMILY)]
        centres = [centre(vectors[member] for member in group) for group in merged if len(group) > 1]
        groups = _gather(vectors, centres, _CLOSE)
    return groups


def _gather(vectors: list[Vector], centres: list[Vector], close: float) -> list[list[int]]:
    """Put each vector's position with the nearest centre, or in a new group if none is close."""
    index: dict[str, dict[int, float]] = defaultdict(dict)
    groups: list[list[int]] = []

    def found(vector: Vector) -> int:
        for name, weight in vector.items():
            index[name][len(groups)] = weight
        groups.append([])
        return len(groups) - 1

    for known in centres:
        found(known)
    for position, vector in enumerate(vectors):
        nearness: dict[int, float] = defaultdict(float)
        for name, weight in vector.items():
            for group, other in index[name].items():
                nearness[group] += weight * other
        nearest = max(nearness, key=nearness.__getitem__, default=-1)
        if vector:
            groups[nearest if nearness[nearest] >= close else found(vector)].append(position)
    return sorted(filter(None, groups), key=lambda group: (-len(group), group))
