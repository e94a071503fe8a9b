"""What the paper's section 5 claims, each put to its own method's scores."""

from collections.abc import Iterator, Sequence

from quorad.reproductions.runs import Condition, Finding, Results, check
from quorad.reproductions.schemes import ONE_RADAR, PAPER, STRATEGY_1, strategy_2


def beats(results: Results, condition: Condition, better: str, worse: str) -> Finding:
    scores = (results.of(condition, PAPER, scheme) for scheme in (better, worse))
    return check(f"{better} > {worse}", condition, *scores)


def sharing_helps(results: Results, condition: Condition) -> Finding:
    return beats(results, condition, STRATEGY_1, ONE_RADAR)


def bits_help(results: Results, condition: Condition, budgets: Sequence[int]) -> Iterator[Finding]:
    """Weighted shares beat equal ones, and more bits beat fewer."""
    for bits in budgets:
        yield beats(results, condition, strategy_2(bits), strategy_2(bits, False))
    yield beats(results, condition, strategy_2(budgets[-1]), strategy_2(budgets[0]))
