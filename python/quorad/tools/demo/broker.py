"""A process that serves MQTT on a free loopback port, and prints its URL once it listens."""

import asyncio
from collections.abc import Iterator
from functools import partial

from amqtt.broker import Broker

CONFIG = {
    "listeners": {"default": {"type": "external"}},
    "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
}


class _Subscriptions(dict[str, object]):
    """A dict that iterates over a copy of its keys, to work round a race in amqtt.

    amqtt awaits while it loops over the subscriptions for a new client. If another subscribes
    meanwhile, the loop fails, and on Python 3.11.2 the new client stays connected but is never
    served.
    """

    def __iter__(self) -> Iterator[str]:
        return iter(list(self.keys()))


async def serve() -> None:
    broker = Broker(CONFIG)
    await broker.start()
    broker._subscriptions = _Subscriptions()
    # Our own listener, because amqtt cannot tell which port the system gave it.
    accept = partial(broker.stream_connected, listener_name="default")
    server = await asyncio.start_server(accept, "127.0.0.1", 0)
    print(f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve())
