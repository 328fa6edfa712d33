"""Sending, batches, receive modes, peeking and scheduling."""

import asyncio
import threading
from datetime import timedelta

import pytest
from azure.servicebus import (
    ServiceBusMessage,
    ServiceBusMessageState,
    ServiceBusReceiveMode,
    aio,
)
from azure.servicebus.exceptions import MessageNotFoundError, ServiceBusAuthenticationError

from clients import PATIENCE, bodies, now, receive, receive_one, send, stored
from server import queue


def test_messages_arrive_in_order_with_the_brokers_stamps(client):
    before = now() - timedelta(seconds=1)
    send(client, "orders", "a", "b", "c")
    with client.get_queue_receiver("orders") as receiver:
        messages = receive(receiver, 3)

    assert bodies(messages) == ["a", "b", "c"]
    assert [message.sequence_number for message in messages] == [1, 2, 3]
    assert [message.delivery_count for message in messages] == [0, 0, 0]
    assert len({message.lock_token for message in messages}) == 3
    assert before < messages[0].enqueued_time_utc < now()
    assert timedelta(seconds=50) < messages[0].locked_until_utc - now() <= timedelta(seconds=60)


def test_a_batch_is_stored_as_its_messages(client):
    numbers = [str(number) for number in range(1500)]
    with client.get_queue_sender("orders") as sender:
        batch = sender.create_message_batch()
        assert batch.max_size_in_bytes == 256 * 1024
        for number in numbers:
            batch.add_message(ServiceBusMessage(number, message_id=f"id-{number}"))
        sender.send_messages(batch)

    with client.get_queue_receiver("orders", prefetch_count=100) as receiver:
        messages = receive(receiver, len(numbers))
    assert bodies(messages) == numbers
    assert [message.message_id for message in messages] == [f"id-{n}" for n in numbers]


def test_receive_and_delete_takes_only_what_was_asked_for(client):
    send(client, "orders", "a", "b", "c")
    mode = ServiceBusReceiveMode.RECEIVE_AND_DELETE
    with client.get_queue_receiver("orders", receive_mode=mode) as receiver:
        assert bodies(receive(receiver, 2)) == ["a", "b"]
    assert stored(client, "orders") == ["c"]


def test_a_waiting_receiver_gets_a_later_message(client):
    with client.get_queue_receiver("orders") as receiver:
        assert receiver.receive_messages(max_wait_time=0.2) == []
        later = threading.Timer(0.2, send, [client, "orders", "late"])
        later.start()
        assert str(receive_one(receiver)) == "late"
        later.join()


def test_closing_gives_back_prefetched_messages_uncounted(client):
    send(client, "orders", "a", "b", "c")
    with client.get_queue_receiver("orders", prefetch_count=10) as receiver:
        receiver.complete_message(receive_one(receiver))
    with client.get_queue_receiver("orders") as receiver:
        rest = receive(receiver, 2)
    assert [(str(message), message.delivery_count) for message in rest] == [("b", 0), ("c", 0)]


def test_peeking_moves_a_cursor_and_locks_nothing(client):
    send(client, "orders", "a", "b", "c")
    with client.get_queue_receiver("orders") as receiver:
        assert bodies(receiver.peek_messages(2)) == ["a", "b"]
        assert bodies(receiver.peek_messages(2)) == ["c"]
        assert receiver.peek_messages(2) == []
        assert bodies(receiver.peek_messages(1, sequence_number=2)) == ["b"]
        first = receive_one(receiver)
    assert (str(first), first.delivery_count) == ("a", 0)


def test_a_scheduled_message_comes_when_due_unless_cancelled(client):
    with client.get_queue_sender("orders") as sender, client.get_queue_receiver("orders") as inbox:
        due = (now() + timedelta(seconds=2)).replace(microsecond=0)
        messages = [ServiceBusMessage("cancelled"), ServiceBusMessage("kept")]
        cancelled, kept = sender.schedule_messages(messages, due)
        sender.cancel_scheduled_messages(cancelled)

        [waiting] = inbox.peek_messages(10)
        assert (waiting.sequence_number, waiting.scheduled_enqueue_time_utc) == (kept, due)
        assert waiting.state == ServiceBusMessageState.SCHEDULED

        assert str(receive_one(inbox)) == "kept"
        assert now() >= due
        with pytest.raises(MessageNotFoundError):
            sender.cancel_scheduled_messages(999)


def test_a_plain_send_can_schedule_too(client):
    due = now() + timedelta(hours=1)
    send(client, "orders", ServiceBusMessage("later", scheduled_enqueue_time_utc=due), "now")
    with client.get_queue_receiver("orders") as receiver:
        assert receiver.peek_messages()[0].state == ServiceBusMessageState.SCHEDULED
        assert str(receive_one(receiver)) == "now"


def test_a_missing_queue_is_not_created(client):
    # It is the token that is refused, and the client does not say why.
    with pytest.raises(ServiceBusAuthenticationError):
        send(client, "nowhere", "a")
    with pytest.raises(ServiceBusAuthenticationError):
        stored(client, "nowhere")


def test_the_asynchronous_client_works_too(serve):
    server = serve(queues=[queue("orders")])

    async def round_trip():
        client = aio.ServiceBusClient.from_connection_string(server.connection_string)
        async with client, client.get_queue_sender("orders") as sender:
            await sender.send_messages(ServiceBusMessage("a"))
            async with client.get_queue_receiver("orders") as receiver:
                [message] = await receiver.receive_messages(max_wait_time=PATIENCE)
                await receiver.complete_message(message)
                return str(message), await receiver.peek_messages(sequence_number=1)

    assert asyncio.run(round_trip()) == ("a", [])
