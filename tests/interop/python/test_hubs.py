"""Event Hubs: sending, positions, properties and owner levels."""

import time
import uuid
from datetime import timedelta

import pytest
from azure.eventhub import EventData
from azure.eventhub.exceptions import AuthenticationError, ConnectError, EventHubError

from clients import Reader, now, producer
from server import hub


@pytest.fixture
def address(serve):
    return serve(hubs=[hub("clicks", 4, "reports")]).connection_string


@pytest.fixture
def clicks(address):
    with producer(address, "clicks") as client:
        yield client


def events(bodies):
    return [EventData(body) for body in bodies]


def sizes(client):
    properties = map(client.get_partition_properties, client.get_partition_ids())
    return [partition["last_enqueued_sequence_number"] + 1 for partition in properties]


def test_an_event_arrives_whole_with_its_stamps(address, clicks):
    guid = uuid.uuid4()
    sent = EventData("a")
    sent.properties = {"count": 2**30, "ratio": 0.5, "new": True, "guid": guid}
    sent.message_id, sent.correlation_id, sent.content_type = "id", "visit", "text/plain"
    clicks.send_event(sent, partition_id="2")
    clicks.send_batch(events(["b", "c" * 900_000]), partition_id="2")

    with Reader(address, "clicks", "reports", partition_id="2") as reader:
        assert reader.wait_for(3) == ["a", "b", "c" * 900_000]
    a, b, c = reader.events
    assert a.properties == {b"count": 2**30, b"ratio": 0.5, b"new": True, b"guid": guid}
    assert (a.message_id, a.correlation_id, a.content_type) == ("id", "visit", "text/plain")
    assert [event.sequence_number for event in (a, b, c)] == [0, 1, 2]
    assert 0 == int(a.offset) < int(b.offset) < int(c.offset)
    assert now() - timedelta(minutes=1) < a.enqueued_time <= now()


def test_a_key_stays_in_one_partition(address, clicks):
    clicks.send_event(EventData("a"), partition_key="invoice-77")
    clicks.send_batch(events("bc"), partition_key="invoice-77")
    assert sizes(clicks) == [3, 0, 0, 0]
    with Reader(address, "clicks", partition_id="0") as reader:
        assert reader.wait_for(3) == ["a", "b", "c"]
    assert {event.partition_key for event in reader.events} == {b"invoice-77"}


def test_keyless_batches_go_to_the_partitions_in_turn(clicks):
    for _ in range(4):
        clicks.send_batch(events("ab"))
    assert sizes(clicks) == [2, 2, 2, 2]


def test_a_reader_starts_at_a_number_an_offset_or_a_time(address, clicks):
    clicks.send_batch(events("ab"), partition_id="0")
    offset_of_b = clicks.get_partition_properties("0")["last_enqueued_offset"]
    # The client rounds a start time down to the second.
    between = (now() + timedelta(seconds=1)).replace(microsecond=0)
    time.sleep((between - now()).total_seconds() + 0.01)
    clicks.send_event(EventData("c"), partition_id="0")

    for position, inclusive, expected in [
        (0, False, "bc"),
        (0, True, "abc"),
        (offset_of_b, False, "c"),
        (offset_of_b, True, "bc"),
        (between, False, "c"),
    ]:
        start = {"starting_position": position, "starting_position_inclusive": inclusive}
        with Reader(address, "clicks", partition_id="0", **start) as reader:
            assert reader.wait_for(len(expected)) == list(expected), start


def test_latest_skips_what_is_stored(address, clicks):
    clicks.send_event(EventData("old"), partition_id="0")
    with Reader(address, "clicks", partition_id="0", starting_position="@latest") as reader:
        while not reader.events and not reader.errors:
            clicks.send_event(EventData("new"), partition_id="0")
            time.sleep(0.4)  # The client hands events over only after 0.2 s of silence.
        assert set(reader.wait_for(1)) == {"new"}


def test_hub_and_partition_properties(address, clicks):
    properties = clicks.get_eventhub_properties()
    assert (properties["eventhub_name"], properties["partition_ids"]) == ("clicks", list("0123"))
    assert now() - timedelta(minutes=1) < properties["created_at"] <= now()

    empty = clicks.get_partition_properties("1")
    assert (empty["id"], empty["is_empty"], empty["last_enqueued_offset"]) == ("1", True, "-1")

    clicks.send_batch(events("abc"), partition_id="1")
    used = clicks.get_partition_properties("1")
    assert (used["beginning_sequence_number"], used["last_enqueued_sequence_number"]) == (0, 2)
    assert not used["is_empty"]

    options = {"partition_id": "1", "track_last_enqueued_event_properties": True}
    with Reader(address, "clicks", **options) as reader:
        reader.wait_for(3)
    assert reader.last_enqueued["sequence_number"] == 2
    assert reader.last_enqueued["offset"] == used["last_enqueued_offset"]
    assert reader.last_enqueued["enqueued_time"] == used["last_enqueued_time_utc"]


def test_a_higher_owner_level_takes_the_partition(address, clicks):
    clicks.send_event(EventData("a"), partition_id="0")
    with Reader(address, "clicks", partition_id="0", owner_level=1) as low:
        low.wait_for(1)
        with Reader(address, "clicks", partition_id="0", owner_level=2) as high:
            high.wait_for(1)
            assert "epoch" in str(low.wait_for_error()).lower()
            with Reader(address, "clicks", partition_id="0") as plain:
                assert "epoch" in str(plain.wait_for_error()).lower()
            clicks.send_event(EventData("b"), partition_id="0")
            assert high.wait_for(2) == ["a", "b"]
    assert (len(low.events), len(plain.events)) == (1, 0)


def test_refusals(address, clicks):
    with pytest.raises(EventHubError, match=r"(?i)size|exceeds"):
        clicks.send_event(EventData(bytes(1100 * 1024)), partition_id="0")
    with pytest.raises(EventHubError, match=r"(?i)partition"):
        clicks.get_partition_properties("4")
    with Reader(address, "clicks", "no-such-group", partition_id="0") as reader:
        assert "not be found" in str(reader.wait_for_error())
    assert sizes(clicks) == [0, 0, 0, 0]


def test_a_missing_hub_gives_the_errors_that_microsofts_tests_expect(address):
    with producer(address, "nowhere") as lost, pytest.raises(ConnectError):
        lost.send_event(EventData("a"))
    with Reader(address, "nowhere", partition_id="0") as reader:
        assert isinstance(reader.wait_for_error(), AuthenticationError)


def test_a_buffered_producer_sends_many_keys_on_one_link(address):
    keys = [f"key-{number}" for number in range(10)] + [None]
    errors = []
    callbacks = {"on_success": lambda *_: None, "on_error": lambda *all_: errors.append(all_[2])}
    with producer(address, "clicks", buffered_mode=True, **callbacks) as buffered:
        for key in keys:
            buffered.send_event(EventData(str(key)), partition_key=key)
    assert errors == []
    with Reader(address, "clicks") as reader:
        reader.wait_for(len(keys))
    stored = {event.body_as_str(): event.partition_key for event in reader.events}
    assert stored == {str(key): key and key.encode() for key in keys}
