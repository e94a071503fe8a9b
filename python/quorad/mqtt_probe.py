"""One try at the broker, to say what keeps a service from publishing."""

from quorad.broker import Broker
from quorad.mqtt import KEEPALIVE, Link

PATIENCE = 4.0 * KEEPALIVE  # seconds for each answer


def probe(broker: Broker, topic: str) -> str | None:
    """Connect once and publish below `topic`, such as a service's status topic; say what to fix.

    The message is empty, not retained, and too deep for any service's subscription.
    """
    link = Link(broker, {}, lambda _: None, quiet=True)
    link.open()
    answered = link.wait_for_answer(PATIENCE)
    if answered and not link.trouble:
        link.publish(f"{topic.rstrip('/#')}/check/access", b"", qos=1)
        answered = link.wait_for_answer(PATIENCE)
    trouble = link.trouble if answered else f"{broker} does not answer"
    link.close()
    return trouble or None
