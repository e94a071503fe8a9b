from quorad.listening.controls import Controls
from quorad.listening.gathering import Decision


def test_doubt_gives_unknown_and_only_a_class_that_has_fired_cools_down():
    controls = Controls(min_confidence=0.8, cooldown=5)
    made = [
        ("push", 0.7),
        ("push", 0.9),
        ("wave", 0.9),
        ("push", 0.9),
        ("push", 0.9),
        ("push", 0.1),
    ]
    applied = [controls.apply(Decision(*verdict, 2 * n, {})) for n, verdict in enumerate(made)]
    assert [d and d.label for d in applied] == ["unknown", "push", "wave", None, "push", "unknown"]
