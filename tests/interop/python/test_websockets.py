"""AMQP over WebSockets."""

from azure.eventhub import EventData
from azure.servicebus import TransportType

from clients import Reader, bus_client, producer, receive_one, send, stored
from server import hub, queue


def over_websockets(server):
    # Without a custom endpoint, the client would leave out the port.
    return {
        "transport_type": TransportType.AmqpOverWebsocket,
        "custom_endpoint_address": f"sb://127.0.0.1:{server.port}",
    }


def test_a_large_message_goes_both_ways(serve):
    server = serve(queues=[queue("orders")])
    body = "lamps " * 40_000
    with bus_client(server.connection_string, **over_websockets(server)) as client:
        send(client, "orders", body)
        with client.get_queue_receiver("orders") as receiver:
            message = receive_one(receiver)
            assert str(message) == body
            receiver.complete_message(message)
        assert stored(client, "orders") == []


def test_an_event_is_stored(serve):
    server = serve(hubs=[hub("clicks", 1)])
    options = over_websockets(server)
    with producer(server.connection_string, "clicks", **options) as client:
        client.send_event(EventData("click"))
    with Reader(server.connection_string, "clicks", partition_id="0") as reader:
        assert reader.wait_for(1) == ["click"]
