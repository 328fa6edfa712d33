"""Azure's clients, with retries off so that none can hide a failure."""

import threading
import time
from datetime import UTC, datetime

from azure.eventhub import EventHubConsumerClient, EventHubProducerClient
from azure.servicebus import ServiceBusClient, ServiceBusMessage
from azure.servicebus.management import ServiceBusAdministrationClient

PATIENCE = 10


def now():
    return datetime.now(UTC)


def sleep_until(moment):
    time.sleep(max(0, (moment - now()).total_seconds()) + 0.1)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


def bus_client(connection_string, **options):
    return ServiceBusClient.from_connection_string(connection_string, retry_total=0, **options)


def admin_client(server, connection_string=None):
    # Without `use_env_settings=False`, a proxy in the environment would get these requests.
    return ServiceBusAdministrationClient.from_connection_string(
        connection_string or server.connection_string,
        connection_verify=server.ca_certificate,
        use_env_settings=False,
        retry_total=0,
    )


def send(client, entity, *messages):
    """Sends messages, or bodies, one at a time to a queue or topic."""
    with client.get_queue_sender(entity) as sender:
        for message in messages:
            plain = isinstance(message, str | bytes)
            sender.send_messages(ServiceBusMessage(message) if plain else message)


def receive(receiver, count):
    """Receives exactly so many messages."""
    messages = []
    while len(messages) < count:
        more = receiver.receive_messages(count - len(messages), max_wait_time=PATIENCE)
        assert more, f"only {len(messages)} of {count} messages came"
        messages += more
    return messages


def receive_one(receiver):
    return receive(receiver, 1)[0]


def peek_all(receiver):
    """Everything in the entity.

    A plain peek starts after the last message received, and shows one fragment at a time.
    """
    messages = receiver.peek_messages(250, sequence_number=1)
    while messages and (more := receiver.peek_messages(250)):
        messages += more
    return messages


def stored(client, queue, **options):
    """The bodies in a queue, whatever their state."""
    with client.get_queue_receiver(queue, **options) as receiver:
        return bodies(peek_all(receiver))


def bodies(messages):
    return [str(message) for message in messages]


def producer(connection_string, hub, retry_total=0, **options):
    return EventHubProducerClient.from_connection_string(
        connection_string, eventhub_name=hub, retry_total=retry_total, **options
    )


class Reader:
    """A consumer on a thread of its own, which collects events and errors until it is left."""

    def __init__(self, connection_string, hub, group="$Default", retry_total=0, **options):
        self.events = []
        self.partitions = []
        self.errors = []
        self.last_enqueued = None
        self.client = EventHubConsumerClient.from_connection_string(
            connection_string,
            group,
            eventhub_name=hub,
            retry_total=retry_total,
            retry_backoff_factor=0.05,
        )
        options = {"starting_position": "-1", "on_error": self.on_error, **options}
        self.thread = threading.Thread(
            target=self.client.receive_batch, args=[self.on_events], kwargs=options, daemon=True
        )

    def on_events(self, context, events):
        self.last_enqueued = context.last_enqueued_event_properties
        self.partitions += [context.partition_id] * len(events)
        self.events += events

    def on_error(self, _context, error):
        self.errors.append(error)

    def wait_for(self, count):
        """The bodies so far, once there are at least so many."""
        wait_until(lambda: len(self.events) >= count or self.errors)
        assert self.errors == []
        return [event.body_as_str() for event in self.events]

    def wait_for_error(self):
        wait_until(lambda: self.errors)
        return self.errors[0]

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.client.close()
        self.thread.join(PATIENCE)
