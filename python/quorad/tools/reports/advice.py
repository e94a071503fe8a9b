"""What to do about a data set, in plain words. A good one gets no advice."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

from quorad.console.tables import percent
from quorad.limits import UNKNOWN
from quorad.tools.reports.evidence import Evidence
from quorad.tools.reports.flattery import first_few
from quorad.tools.reports.forecast import Forecast

# These limits are judgements. docs/training.md states them to users.
_FEW_TAKES = 20  # of a class
_FEW_PEOPLE = 3
_CONFUSED = 0.1  # of two classes' takes
_NOTICEABLE = 0.01  # of accuracy
_CHANCE_TAKES = 3  # so few may go either way by luck
_FAILING = 0.5  # a class's accuracy, as a share of the overall one


def advise(forecast: Forecast) -> list[str]:
    checks = _people, _takes, _mislabelled, _confused, _failing, _idle_radars, _bits
    found = (text for check in checks for text in check(forecast.evidence))
    return [*forecast.flatteries, *found, *_false_alarms(forecast)]


def _false_alarms(forecast: Forecast) -> Iterator[str]:
    dataset, stream = forecast.evidence.dataset, forecast.stream
    counts = Counter(take.label for take in dataset.takes)
    few = min(counts[name] for name in dataset.classes) < _FEW_TAKES
    if stream and (stream["false_alarms"] > 1 or (few and not counts[UNKNOWN])):
        yield (
            "False alarms are likely. Record everyday motions in the room, by several people, "
            f"and label them '{UNKNOWN}'."
        )


def _failing(evidence: Evidence) -> Iterator[str]:
    """Name the classes that mostly fail. A rare one can, and hardly move the accuracy."""
    rows = zip(evidence.model.classes, evidence.scores["confusion"], strict=True)
    taught = evidence.taught
    failing = [
        f"'{name}' ({row[index]} of {sum(row)} right)"
        for index, (name, row) in enumerate(rows)
        if name in taught and row[index] < _FAILING * sum(row) * evidence.scores["accuracy"]
    ]
    if failing:
        names = first_few(failing)
        yield f"Classes mostly fail: {names}. Record more of them, done more distinctly."


def _people(evidence: Evidence) -> Iterator[str]:
    people = {take.person for take in evidence.dataset.scorable().takes} - {None}
    flatters = "so the score flatters: a new person will get less"
    if not people:
        yield f"No take names its person, {flatters}. Add a 'person' column to labels.csv."
    elif len(people) < _FEW_PEOPLE:
        harm = f"one, {flatters}" if evidence.left_out != "person" else "each fold learns from one"
        yield f"Too few people: {harm}. Record {_FEW_PEOPLE} or more."


def _takes(evidence: Evidence) -> Iterator[str]:
    counts = Counter(take.label for take in evidence.dataset.takes)
    classes = sorted(evidence.dataset.classes, key=counts.__getitem__)
    if few := [f"'{name}' ({counts[name]})" for name in classes if counts[name] < _FEW_TAKES]:
        yield f"Too few takes of {first_few(few)}. Record about 30 of each."


def _mislabelled(evidence: Evidence) -> Iterator[str]:
    takes = [
        f"{evidence.files(o.take)[0]} ('{o.truth}' looks like '{o.verdict.label}')"
        for o in evidence.suspects
    ]
    if takes:
        count = "1 take looks" if len(takes) == 1 else f"{len(takes)} takes look"
        yield f"{count} mislabelled: {first_few(takes)}. Check each before you relabel it."


def _confused(evidence: Evidence) -> Iterator[str]:
    classes, counts = evidence.model.classes, evidence.scores["confusion"]
    taught = evidence.taught
    pairs = [
        (swapped / (sum(counts[a]) + sum(counts[b])), classes[a], classes[b])
        for a, b in combinations(range(len(classes)), 2)
        if (swapped := counts[a][b] + counts[b][a]) > _CHANCE_TAKES
        and {classes[a], classes[b]} <= taught
    ]
    named = [
        f"'{a}' with '{b}' ({percent(share)} of their takes)"
        for share, a, b in sorted(pairs, reverse=True)
        if share >= _CONFUSED
    ]
    if named:
        yield (
            f"Classes are confused: {first_few(named)}. Make the motions less alike, merge them, "
            "or let a radar see them from another side."
        )


def _idle_radars(evidence: Evidence) -> Iterator[str]:
    """Name the radars that got no bits, or are poor alone and add little to the others.

    A good radar is not named even if it adds nothing, since it can stand in for one that fails.
    """
    best = max((c.alone or 0 for c in evidence.contributions.values()), default=0)
    halfway = (best + 1 / len(evidence.model.classes)) / 2
    for name, (alone, without, gain) in evidence.contributions.items():
        slight = gain < max(_NOTICEABLE, _CHANCE_TAKES / len(evidence.gestures))
        if slight and alone is not None and alone < halfway < best:
            yield (
                f"Radar '{name}' adds nothing: alone it gets {percent(alone)}, and the others get "
                f"{percent(without)} without it. Check its aim, gain and cables, or move it."
            )
        elif name not in evidence.model.voters:
            yield f"Radar '{name}' adds nothing, as it got no bits. Raise --bits to let it vote."


def _bits(evidence: Evidence) -> Iterator[str]:
    """Say so if quantising costs accuracy, and suggest a budget that would not."""
    scores = evidence.scores
    if not evidence.gestures or evidence.model.strategy != "votes":
        return
    cost, spent = scores["unquantised"] - scores["accuracy"], sum(scores["bits"].values())
    if cost >= _NOTICEABLE and round(cost * len(evidence.gestures)) >= _CHANCE_TAKES:
        enough = (
            f"Try --bits {total}."
            for total, accuracy in evidence.by_bits.items()
            if total > spent and scores["unquantised"] - accuracy < _NOTICEABLE / 2
        )
        yield (
            f"The {spent} bits cost accuracy: {percent(scores['accuracy'])}, against "
            f"{percent(scores['unquantised'])} unquantised. {next(enough, 'Raise --bits.')}"
        )
