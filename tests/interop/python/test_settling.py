"""Settlements, locks, deferral and dead letters."""

import time
from datetime import timedelta

import pytest
from azure.servicebus import (
    ServiceBusMessage,
    ServiceBusMessageState,
    ServiceBusReceivedMessage,
    ServiceBusReceiveMode,
    ServiceBusSubQueue,
)
from azure.servicebus.exceptions import MessageLockLostError, MessageNotFoundError

from clients import bodies, peek_all, receive, receive_one, send, sleep_until, stored
from server import queue

DEAD = ServiceBusSubQueue.DEAD_LETTER


def test_every_settlement_is_confirmed_on_the_link(client, management_settlements):
    send(client, "orders", "completed", "abandoned", "deferred", "dead")
    with client.get_queue_receiver("orders") as receiver:
        completed, abandoned, deferred, dead = receive(receiver, 4)
        receiver.dead_letter_message(dead, reason="Unreadable", error_description="not <JSON>")
        receiver.complete_message(completed)
        receiver.defer_message(deferred)
        receiver.abandon_message(abandoned)

        assert [(str(message), message.state) for message in peek_all(receiver)] == [
            ("abandoned", ServiceBusMessageState.ACTIVE),
            ("deferred", ServiceBusMessageState.DEFERRED),
        ]
        again = receive_one(receiver)
        assert (str(again), again.delivery_count) == ("abandoned", 1)
        assert again.lock_token != abandoned.lock_token

    with client.get_queue_receiver("orders", sub_queue=DEAD) as receiver:
        letter = receive_one(receiver)
        assert str(letter) == "dead"
        assert letter.dead_letter_reason == "Unreadable"
        assert letter.dead_letter_error_description == "not <JSON>"
        receiver.complete_message(letter)
        assert peek_all(receiver) == []
    assert management_settlements == []


def test_dead_lettering_needs_no_reason(client, management_settlements):
    send(client, "orders", "a")
    with client.get_queue_receiver("orders") as receiver:
        receiver.dead_letter_message(receive_one(receiver))
    with client.get_queue_receiver("orders", sub_queue=DEAD) as receiver:
        assert receive_one(receiver).dead_letter_reason is None
    assert management_settlements == []


def test_deferred_messages_are_fetched_by_number(client, management_settlements):
    send(client, "orders", "a", "b", "c")
    with client.get_queue_receiver("orders") as receiver:
        for message in receive(receiver, 3):
            receiver.defer_message(message)
        a, b, c = receiver.receive_deferred_messages([1, 2, 3])
        assert bodies([a, b, c]) == ["a", "b", "c"]
        receiver.complete_message(a)
        receiver.dead_letter_message(b, reason="Stale")
        receiver.abandon_message(c)
        with pytest.raises(MessageNotFoundError):
            receiver.receive_deferred_messages(1)
    assert management_settlements == ["completed", "suspended", "abandoned"]

    mode = ServiceBusReceiveMode.RECEIVE_AND_DELETE
    with client.get_queue_receiver("orders", receive_mode=mode) as receiver:
        assert bodies(receiver.receive_deferred_messages(3)) == ["c"]
        assert peek_all(receiver) == []
    with client.get_queue_receiver("orders", sub_queue=DEAD) as receiver:
        assert receive_one(receiver).dead_letter_reason == "Stale"


def test_a_renewed_lock_outlasts_the_first(bus, management_settlements):
    client = bus(queues=[queue("orders", LockDuration="PT2S")])
    send(client, "orders", "a")
    with client.get_queue_receiver("orders") as receiver:
        message = receive_one(receiver)
        first = message.locked_until_utc
        time.sleep(1)
        assert receiver.renew_message_lock(message) >= first + timedelta(seconds=1)
        sleep_until(first)
        receiver.complete_message(message)
        assert peek_all(receiver) == []
    assert management_settlements == []


def test_a_lost_lock_is_refused_by_the_server(bus, monkeypatch, management_settlements):
    # Otherwise the client looks at its own clock and never asks.
    monkeypatch.setattr(ServiceBusReceivedMessage, "_lock_expired", False)
    client = bus(queues=[queue("orders", LockDuration="PT1S")])
    send(client, "orders", "a")
    with client.get_queue_receiver("orders") as receiver:
        late = receive_one(receiver)
        sleep_until(late.locked_until_utc)
        with pytest.raises(MessageLockLostError):
            receiver.complete_message(late)
        with pytest.raises(MessageLockLostError):
            receiver.renew_message_lock(late)
        again = receive_one(receiver)
    assert (str(again), again.delivery_count) == ("a", 1)
    assert management_settlements == []


def test_a_poison_message_is_dead_lettered(bus):
    client = bus(queues=[queue("orders", MaxDeliveryCount=3)])
    send(client, "orders", "poison")
    with client.get_queue_receiver("orders") as receiver:
        for count in range(3):
            message = receive_one(receiver)
            assert message.delivery_count == count
            receiver.abandon_message(message)
        assert peek_all(receiver) == []
    with client.get_queue_receiver("orders", sub_queue=DEAD) as receiver:
        assert receive_one(receiver).dead_letter_reason == "MaxDeliveryCountExceeded"


def test_an_expired_message_is_dead_lettered(bus):
    client = bus(queues=[queue("orders", DeadLetteringOnMessageExpiration=True)])
    send(client, "orders", ServiceBusMessage("brief", time_to_live=timedelta(seconds=1)))
    with client.get_queue_receiver("orders", sub_queue=DEAD) as receiver:
        assert receive_one(receiver).dead_letter_reason == "TTLExpiredException"
    assert stored(client, "orders") == []


def test_a_forwarded_dead_letter_names_its_source(bus):
    client = bus(queues=[queue("errors"), queue("orders", ForwardDeadLetteredMessagesTo="errors")])
    send(client, "orders", "a")
    with client.get_queue_receiver("orders") as receiver:
        receiver.dead_letter_message(receive_one(receiver), reason="Unreadable")
    with client.get_queue_receiver("errors") as receiver:
        letter = receive_one(receiver)
    assert (letter.dead_letter_source, letter.dead_letter_reason) == ("orders", "Unreadable")
