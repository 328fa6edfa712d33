"""Both traps and a lock's expiry, on one server and with no sleep."""

import json
import os
import subprocess

import pytest
import requests
from azure.eventhub import EventData, EventHubProducerClient
from azure.servicebus import ServiceBusClient, ServiceBusMessage
from azure.servicebus.exceptions import MessageLockLostError, ServiceBusError

CONFIG = os.path.join(os.path.dirname(__file__), "traps.json")


@pytest.fixture(scope="module")
def server():
    flags = ["--config", CONFIG, "--tier", "unrestricted", "--clock", "manual"]
    command = [os.environ["HEARTHBUS_BIN"], "serve", "--port", "0", "--json", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        yield json.loads(process.stdout.readline())
        process.terminate()


@pytest.fixture
def control(server):
    def call(method, route, **fields):
        url = f"http://127.0.0.1:{server['port']}/$control/{route}"
        answer = requests.request(method, url, json=fields, headers={"Authorization": "any"})
        assert answer.ok, answer.text
        return answer.json()

    call("POST", "reset")
    return call


@pytest.fixture
def bus(server, control):
    with ServiceBusClient.from_connection_string(server["connection_string"], retry_total=0) as bus:
        yield bus


def warnings(control):
    return {warning["kind"] for warning in control("GET", "warnings")["warnings"]}


def test_a_retry_under_another_key_is_stored_twice(bus, control):
    control("POST", "faults", fault="lose_reply", on="orders", times=1)
    with bus.get_queue_sender("orders") as sender:
        with pytest.raises(ServiceBusError):
            sender.send_messages(ServiceBusMessage("a", message_id="o-1", partition_key="web-1"))
        sender.send_messages(ServiceBusMessage("a", message_id="o-1", partition_key="web-2"))
    assert control("GET", "entity?entity=orders")["counts"]["active"] == 2
    assert warnings(control) == {"IdUnderTwoKeys"}


def test_growth_moves_a_key(server, control):
    def click(user):
        string = server["connection_string"]
        with EventHubProducerClient.from_connection_string(string, eventhub_name="clicks") as hub:
            hub.send_event(EventData("click"), partition_key=user)

    click("user-1")
    assert control("GET", "growth?entity=clicks&partitions=8")["moved"] == 1
    control("POST", "grow", entity="clicks", partitions=8)
    click("user-1")
    assert warnings(control) == {"KeyMoved"}


def test_a_slow_handler_loses_its_lock(bus, control):
    control("POST", "send", entity="orders", body="2 lamps")
    with bus.get_queue_receiver("orders") as receiver:
        order = next(receiver)
        control("POST", "clock/advance", seconds=60)
        with pytest.raises(MessageLockLostError):
            receiver.complete_message(order)
        assert next(receiver).delivery_count == order.delivery_count + 1
