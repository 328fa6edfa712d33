"""Restarts."""

import signal

import pytest
from azure.eventhub import EventData
from azure.servicebus import ServiceBusClient, ServiceBusMessage

from clients import Reader, admin_client, bus_client, producer, receive_one, send, stored
from server import hub, queue


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_what_was_acknowledged_survives_a_restart(serve, tmp_path, how):
    server = serve("--data", tmp_path / "data", hubs=[hub("clicks", 1)])
    with admin_client(server) as admin:
        admin.create_queue("orders", requires_duplicate_detection=True)
    with bus_client(server.connection_string) as client:
        done = ServiceBusMessage("done", message_id="order-1")
        send(client, "orders", done, ServiceBusMessage("kept", application_properties={"n": 2}))
        with client.get_queue_receiver("orders") as receiver:
            receiver.complete_message(receive_one(receiver))
    with producer(server.connection_string, "clicks") as client:
        client.send_event(EventData("click"))

    server.restart(how)

    with bus_client(server.connection_string) as client:
        send(client, "orders", ServiceBusMessage("duplicate", message_id="order-1"))
        assert stored(client, "orders") == ["kept"]
        with client.get_queue_receiver("orders") as receiver:
            kept = receive_one(receiver)
        assert (kept.sequence_number, kept.application_properties) == (2, {b"n": 2})
    with Reader(server.connection_string, "clicks", partition_id="0") as reader:
        assert reader.wait_for(1) == ["click"]


def test_an_open_sender_reconnects_after_a_restart(serve, tmp_path):
    server = serve("--data", tmp_path / "data", queues=[queue("orders")])
    client = ServiceBusClient.from_connection_string(
        server.connection_string, retry_backoff_factor=0.05
    )
    with client, client.get_queue_sender("orders") as sender:
        sender.send_messages(ServiceBusMessage("before"))
        server.restart()
        sender.send_messages(ServiceBusMessage("after"))
        assert stored(client, "orders") == ["before", "after"]
