"""Sessions: accepting, state, locks and listing."""

import threading
import time
from datetime import timedelta

import pytest
from azure.servicebus import NEXT_AVAILABLE_SESSION, ServiceBusMessage, ServiceBusSession
from azure.servicebus.exceptions import (
    OperationTimeoutError,
    ServiceBusError,
    SessionCannotBeLockedError,
    SessionLockLostError,
)

from clients import PATIENCE, bodies, now, peek_all, receive, receive_one, send, sleep_until, stored
from server import queue


@pytest.fixture
def client(bus):
    return bus(queues=[queue("carts", RequiresSession=True)])


def item(session, body):
    return ServiceBusMessage(body, session_id=session)


def accept(client, session, **options):
    return client.get_queue_receiver("carts", session_id=session, **options)


def test_a_named_session_has_only_its_own_messages(client, management_settlements):
    send(client, "carts", item("ann", "a1"), item("bob", "b1"), item("ann", "a2"))
    with accept(client, "ann") as ann:
        assert timedelta(seconds=50) < ann.session.locked_until_utc - now() <= timedelta(seconds=60)
        assert bodies(ann.peek_messages(10)) == ["a1", "a2"]
        first, second = receive(ann, 2)
        assert [(str(m), m.session_id) for m in (first, second)] == [("a1", "ann"), ("a2", "ann")]
        ann.complete_message(first)
        ann.defer_message(second)
        ann.complete_message(ann.receive_deferred_messages(second.sequence_number)[0])
        assert peek_all(ann) == []
    assert management_settlements == ["completed"]


def test_a_session_has_one_holder_at_a_time(client):
    send(client, "carts", item("ann", "a1"))
    with accept(client, "ann") as holder:
        receive_one(holder)
        with pytest.raises(SessionCannotBeLockedError), accept(client, "ann"):
            pass
    with accept(client, "ann") as successor:
        assert receive_one(successor).delivery_count == 0


def test_the_next_session_is_the_oldest_free_one(client):
    send(client, "carts", item("bob", "b1"), item("ann", "a1"))
    with (
        accept(client, NEXT_AVAILABLE_SESSION) as one,
        accept(client, NEXT_AVAILABLE_SESSION) as two,
    ):
        assert (one.session.session_id, two.session.session_id) == ("bob", "ann")
        assert (str(receive_one(one)), str(receive_one(two))) == ("b1", "a1")


def test_accepting_the_next_session_waits_for_one(client):
    with (
        pytest.raises(OperationTimeoutError),
        accept(client, NEXT_AVAILABLE_SESSION, max_wait_time=1),
    ):
        pass

    later = threading.Timer(0.5, send, [client, "carts", item("ann", "a1")])
    later.start()
    with accept(client, NEXT_AVAILABLE_SESSION, max_wait_time=PATIENCE) as receiver:
        assert receiver.session.session_id == "ann"
    later.join()


def test_state_outlives_the_receiver(client):
    with accept(client, "ann") as receiver:
        assert receiver.session.get_state() is None
        receiver.session.set_state(b"\x00step 2")
    with accept(client, "ann") as receiver:
        assert receiver.session.get_state() == b"\x00step 2"
        receiver.session.set_state(None)
        assert receiver.session.get_state() is None


def test_a_session_lock_is_renewed_and_then_lost(bus, monkeypatch):
    # Otherwise the client looks at its own clock and never asks.
    monkeypatch.setattr(ServiceBusSession, "_lock_expired", False)
    client = bus(queues=[queue("carts", RequiresSession=True, LockDuration="PT1.5S")])
    send(client, "carts", item("ann", "a1"), item("ann", "a2"))
    with accept(client, "ann") as receiver:
        first_lock = receiver.session.locked_until_utc
        first, second = receive(receiver, 2)
        time.sleep(0.7)
        second_lock = receiver.session.renew_lock()
        sleep_until(first_lock)
        receiver.complete_message(first)
        sleep_until(second_lock)
        with pytest.raises(SessionLockLostError):
            receiver.complete_message(second)

    with accept(client, "ann") as receiver:
        again = receive_one(receiver)
    assert (str(again), again.delivery_count) == ("a2", 1)


def test_sessions_are_listed_across_pages(client):
    assert list(client.list_queue_sessions("carts")) == []
    names = [f"user-{number:03}" for number in range(120)]
    send(client, "carts", [item(name, "a") for name in names])
    before = now() - timedelta(seconds=1)
    with accept(client, "with-state") as receiver:
        receiver.session.set_state("x")

    assert sorted(client.list_queue_sessions("carts")) == [*names, "with-state"]
    assert list(client.list_queue_sessions("carts", state_updated_after=before)) == ["with-state"]


def test_a_session_queue_refuses_what_has_no_session(client):
    with pytest.raises(ServiceBusError, match="SessionId was not set"):
        send(client, "carts", "a")
    with pytest.raises(ServiceBusError, match="requires sessions"):
        stored(client, "carts")
