"""The state of a radar that is online, and why. Fusion and the monitor judge alike."""

from quorad.protocol.statuses import RadarStatus, State, Timing


def state_of(
    status: RadarStatus, model: str, has_bits: bool, clashing: bool, live_site: bool
) -> State:
    """Judge an online radar from its status and from what the site knows of it.

    `model` is the id of the one that decides, or empty if that is not known. `clashing` is whether
    two agents use its name, and `live_site` whether any live radar votes.
    """
    if clashing:
        return State.TWO_AGENTS
    if status.fault:
        return State.FAULTY
    if model and status.model != model:
        return State.OTHER_MODEL
    if not has_bits:
        return State.NO_BITS
    if live_site and status.timing != Timing.LIVE:
        return State.NOT_LIVE
    return State.WAITING if status.waiting else State.VOTING


def problem_of(name: str, state: State, status: RadarStatus, model: str) -> str:
    """Say why an online radar in this state does not vote; empty if nothing keeps it."""
    theirs = f"model {status.model}" if status.model else "no model"
    no_bits = "training gave it no bits" if status.model else "no model has been deployed"
    return {
        State.TWO_AGENTS: two_agents(name),
        State.FAULTY: status.fault,
        State.OTHER_MODEL: f"runs {theirs}, not {model}; its votes are ignored",
        State.NOT_LIVE: "it replays while other radars are live, so its votes are ignored; "
        "check its --source, --speed and --rate",
        State.NO_BITS: f"{no_bits}, so it does not vote",
    }.get(state, "")


def two_agents(name: str) -> str:
    return (
        f"two agents use the same name, {name}, so the votes of both are ignored; "
        "stop one, or give it its own --radar"
    )
