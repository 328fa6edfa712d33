"""What a message holds arrives unchanged, up to the size limit."""

import random
import uuid
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from azure.servicebus import ServiceBusMessage
from azure.servicebus.amqp import (
    AmqpAnnotatedMessage,
    AmqpMessageBodyType,
    AmqpMessageProperties,
)
from azure.servicebus.exceptions import MessageSizeExceededError

from clients import receive, receive_one, send, stored
from server import queue

KIB = 1024


def round_trip(client, message):
    """The message as a peek shows it, and as a receiver gets it."""
    send(client, "orders", message)
    with client.get_queue_receiver("orders") as receiver:
        return [receiver.peek_messages()[0], receive_one(receiver)]


def test_system_properties(client):
    fields = {
        "message_id": "order-17",
        "correlation_id": "basket-3",
        "subject": "café",
        "content_type": "text/plain",
        "to": "warehouse",
        "reply_to": "receipts",
        "reply_to_session_id": "till-2",
        "partition_key": "eu",
        "time_to_live": timedelta(minutes=5),
    }
    for message in round_trip(client, ServiceBusMessage("a", **fields)):
        assert {name: getattr(message, name) for name in fields} == fields
        assert message.expires_at_utc == message.enqueued_time_utc + timedelta(minutes=5)


def test_application_properties_keep_their_types(client):
    unchanged = {
        "yes": True,
        "small": -7,
        "large": 2**31 - 1,
        "ratio": 0.1,
        "price": Decimal("19.99"),
        "guid": uuid.uuid4(),
        "nothing": None,
    }
    sent = {**unchanged, "text": "naïve ☃", "when": datetime(2030, 1, 1, tzinfo=UTC)}
    # The client hands over strings as bytes, and timestamps as milliseconds.
    expected = {**unchanged, "text": "naïve ☃".encode(), "when": 1_893_456_000_000}

    for message in round_trip(client, ServiceBusMessage("a", application_properties=sent)):
        got = {name.decode(): value for name, value in message.application_properties.items()}
        assert got == expected
        assert all(type(got[name]) is type(expected[name]) for name in expected)


def test_a_value_body(client):
    value = {b"lamps": 2, b"sizes": [1.5, None, True], b"nested": {b"id": uuid.uuid4()}}
    for message in round_trip(client, AmqpAnnotatedMessage(value_body=value)):
        assert (message.body_type, message.body) == (AmqpMessageBodyType.VALUE, value)


def test_a_sequence_body(client):
    sections = [[1, b"two"], [3.0]]
    for message in round_trip(client, AmqpAnnotatedMessage(sequence_body=sections)):
        assert (message.body_type, list(message.body)) == (AmqpMessageBodyType.SEQUENCE, sections)


@pytest.mark.parametrize("sections", [[b""], [b"one", b"\x00two"]], ids=["empty", "two"])
def test_data_sections(client, sections):
    for message in round_trip(client, AmqpAnnotatedMessage(data_body=sections)):
        assert (message.body_type, list(message.body)) == (AmqpMessageBodyType.DATA, sections)


def test_the_rest_of_an_amqp_message(client):
    properties = AmqpMessageProperties(content_encoding="gzip", user_id=b"ann", group_sequence=4)
    sent = AmqpAnnotatedMessage(
        data_body=b"a", properties=properties, annotations={"x-mine": 1}, footer={"sum": 2}
    )
    for message in round_trip(client, sent):
        raw = message.raw_amqp_message
        assert raw.properties.content_encoding == b"gzip"
        assert (raw.properties.user_id, raw.properties.group_sequence) == (b"ann", 4)
        assert (raw.annotations[b"x-mine"], raw.footer) == (1, {b"sum": 2})


def test_large_messages_span_frames(bus):
    client = bus("--tier", "premium", queues=[queue("orders")])
    sent = [random.Random(size).randbytes(size) for size in (1000 * KIB, 10, 300 * KIB)]
    send(client, "orders", *sent)
    with client.get_queue_receiver("orders") as receiver:
        assert b"".join(receiver.peek_messages()[0].body) == sent[0]
        assert [b"".join(message.body) for message in receive(receiver, 3)] == sent


def test_an_oversized_message_is_refused_and_the_sender_goes_on(client):
    with client.get_queue_sender("orders") as sender:
        oversized = ServiceBusMessage(bytes(257 * KIB))
        with pytest.raises(MessageSizeExceededError):
            sender.send_messages(oversized)
        with pytest.raises(MessageSizeExceededError):
            sender.schedule_messages(oversized, datetime(2100, 1, 1, tzinfo=UTC))
        with pytest.raises(MessageSizeExceededError):
            sender.send_messages(ServiceBusMessage("a", application_properties={"p": "x" * 40_000}))
        sender.send_messages(ServiceBusMessage("small"))
    assert stored(client, "orders") == ["small"]
