"""Every test gets servers of its own, which must stop cleanly when it ends."""

import json
from contextlib import ExitStack

import pytest
from azure.servicebus import ServiceBusReceiver

from clients import bus_client
from kafka_brokers import APACHE_BOOTSTRAP, Topic
from server import Server, config, hub, queue


@pytest.fixture
def serve(tmp_path):
    """Starts a server: `serve("--tier", "premium", hubs=[hub("clicks", 2)])`.

    Positional arguments go to `hearthbus serve`. `queues`, `topics` and `hubs` become its
    `--config`.
    """
    servers = []

    def finish(server):
        status = server.stop() if server.process else 0
        print(server.stderr())
        assert status == 0
        assert "panicked" not in server.stderr()

    def start(*arguments, **entities):
        stem = tmp_path / f"server-{len(servers)}"
        if entities:
            stem.with_suffix(".json").write_text(json.dumps(config(**entities)))
            arguments += ("--config", stem.with_suffix(".json"))
        server = Server(arguments, stem.with_suffix(".stderr"))
        servers.append(server)
        cleanup.callback(finish, server)
        server.start()
        return server

    with ExitStack() as cleanup:
        yield start


@pytest.fixture
def bus(serve):
    """Like `serve`, but returns a Service Bus client of the new server."""
    with ExitStack() as cleanup:

        def connect(*arguments, **entities):
            server = serve(*arguments, **entities)
            return cleanup.enter_context(bus_client(server.connection_string))

        yield connect


@pytest.fixture
def client(bus):
    """A client of a server with one plain queue, `orders`."""
    return bus(queues=[queue("orders")])


@pytest.fixture
def new_topic(serve):
    """Makes a Kafka topic on the broker under test: `new_topic(partitions=4)`.

    The tier is hearthbus's. Apache Kafka has none.
    """

    def create(partitions, tier="premium"):
        if APACHE_BOOTSTRAP:
            return Topic.create_on_apache(partitions)
        return Topic.on(serve("--tier", tier, "--kafka-port", 0, hubs=[hub("clicks", partitions)]))

    return create


@pytest.fixture
def management_settlements(monkeypatch):
    """The settlements that went to `$management`.

    The client goes there in silence when it does not understand the answer on the link.
    """
    seen = []
    settle = ServiceBusReceiver._settle_message_via_mgmt_link

    def record(receiver, settlement, *arguments, **options):
        seen.append(settlement)
        return settle(receiver, settlement, *arguments, **options)

    monkeypatch.setattr(ServiceBusReceiver, "_settle_message_via_mgmt_link", record)
    return seen
