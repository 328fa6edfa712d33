"""Duplicate detection, and its traps on a partitioned queue."""

import pytest
from azure.servicebus import ServiceBusMessage
from azure.servicebus.exceptions import ServiceBusError

from clients import bodies, receive, send, stored
from server import queue


@pytest.fixture
def client(bus):
    plain = queue("plain", RequiresDuplicateDetection=True)
    partitioned = queue("partitioned", RequiresDuplicateDetection=True, EnablePartitioning=True)
    return bus(queues=[plain, partitioned])


def one_order_three_times():
    return [
        ServiceBusMessage("first", message_id="order-17", partition_key="eu"),
        ServiceBusMessage("same key", message_id="order-17", partition_key="eu"),
        ServiceBusMessage("other key", message_id="order-17", partition_key="us"),
    ]


def test_a_plain_queue_compares_only_the_id(client):
    send(client, "plain", *one_order_three_times())
    assert stored(client, "plain") == ["first"]


def test_a_partitioned_queue_lets_an_id_through_under_another_key(client):
    send(client, "partitioned", *one_order_three_times())
    assert sorted(stored(client, "partitioned")) == ["first", "other key"]
    with client.get_queue_receiver("partitioned") as receiver:
        messages = receive(receiver, 2)
    assert sorted(bodies(messages)) == ["first", "other key"]
    assert all(message.sequence_number >> 48 for message in messages)


def test_a_batch_needs_one_key_as_each_id_is_a_key(client):
    with pytest.raises(ServiceBusError, match="distinct SessionId, PartitionKey, or MessageId"):
        send(client, "partitioned", [ServiceBusMessage("a"), ServiceBusMessage("b")])

    send(client, "partitioned", [ServiceBusMessage(body, partition_key="eu") for body in "cd"])
    assert stored(client, "partitioned") == ["c", "d"]
