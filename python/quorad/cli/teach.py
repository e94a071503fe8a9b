"""`quorad teach`: takes for a moved or new radar, from the other radars' decisions."""

from collections import Counter
from pathlib import Path

import click

from quorad.console.output import json_option, plain, print_json
from quorad.console.progress import working
from quorad.datasets.sheet import DECISION, MARK, RETIRED
from quorad.errors import RunError
from quorad.mqtt.broker import Broker
from quorad.names import fold
from quorad.protocol.topics import Topics
from quorad.service.broker_options import broker_options
from quorad.tools import teaching
from quorad.tools.capture.options import patience_option, since_option
from quorad.tools.hub import Hub


@click.command()
@click.argument(
    "path", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--radar", "pupil", metavar="NAME", required=True, help="The moved or new radar.")
@since_option(None, "When it was put in its place.  [default: when it began to differ]")
@patience_option
@json_option
@broker_options
def command(
    path: Path,
    pupil: str,
    since: float | None,
    patience: float,
    as_json: bool,
    broker: Broker,
    topics: Topics,
) -> None:
    """Add to DIR the motions that the other radars named with confidence, as this one kept them.

    Its earlier takes are retired, not deleted. Then train and deploy.

    \b
    Example:
      quorad teach takes --radar left --config operator.toml
    """
    from quorad.tools.capture.client import CaptureClient
    from quorad.tools.capture.folder import TakeFolder
    from quorad.tools.capture.kept import Fetched, fetch_motion, label_motion

    with Hub(broker, topics, patience) as hub:
        model, online = hub.model(), hub.online()
        teachers = teaching.teachers_of(model, pupil)
        if pupil not in online or not online[pupil].keeps:
            raise RunError(f"{pupil} must be online, and run with --keep-motions and --state")
        records = (r for r in hub.records(since=since or 0) if pupil in r.get("kept", ()))
        examples = teaching.named_by(teachers, model, records)
    if since is None and pupil in model.voters and examples:
        examples = teaching.since_the_move(examples, pupil)
    teaching.check_enough((label for _, label in examples), model, pupil)

    counts, fetched_examples = Counter[str](), list[tuple[teaching.Example, Fetched]]()
    with CaptureClient(broker, topics, patience) as client, working("Fetching the motions"):
        client.connect()
        for example in reversed(examples):
            if counts[example.label] < teaching.MOST_PER_CLASS:
                fetched = fetch_motion(
                    client, example.record, online.keys() & {pupil, *model.radars}
                )
                if fetched.problems.get(pupil) == "stopped answering":
                    raise RunError(f"{pupil} stopped answering; nothing was changed")
                if pupil in fetched.captures:
                    counts[example.label] += 1
                    fetched_examples.append((example, fetched))
    teaching.check_enough(counts.elements(), model, pupil)

    fresh = {record["id"] for record, _ in examples}
    with TakeFolder(path) as folder:
        retired = folder.change(
            lambda row: (
                fold(row["radar"]) == fold(pupil)
                and row[DECISION] not in fresh
                and row[MARK] != RETIRED
            ),
            {MARK: RETIRED},
        )
        added = sum(
            label_motion(folder, record, fetched, label, by_model=True).added
            for (record, label), fetched in reversed(fetched_examples)
        )
    if as_json:
        print_json(
            {
                "radar": pupil,
                "teachers": teachers,
                "added": added,
                "retired": retired,
                "classes": counts,
            }
        )
    else:
        click.echo(plain(f"Added {added} model-labelled takes, taught by {', '.join(teachers)}."))
        click.echo(plain(f"Retired {retired} earlier takes of {pupil}. Now train, and deploy."))
