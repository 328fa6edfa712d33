"""Kafka's consumer groups and producers, while a hub grows and while processes end."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from clients import wait_until
from kafka_brokers import Topic, expected, needs_hearthbus
from kafka_clients import Confluent, Pure
from server import hub

both = pytest.mark.parametrize("family", [Confluent, Pure])

INVALID_PARTITIONS = 37
INVALID_REQUEST = 42


def grow(client, total):
    assert client.grow(total) == 0
    client.topic.wait_for_partitions(total)


def numbered(numbers):
    return [(b"user-%d" % number, b"%d" % number) for number in numbers]


def wait_for_shares(members, partitions):
    def are_shared():
        shares = [member.owned for member in members]
        is_even = max(map(len, shares)) - min(map(len, shares)) <= 1
        return is_even and sorted(own for share in shares for own in share) == [*range(partitions)]

    wait_until(are_shared)


def read_by(members):
    return sorted(int(value) for member in members for value in member.records)


@both
@pytest.mark.parametrize("cooperative", [True, False])
def test_three_consumers_share_a_growing_hub(new_topic, family, cooperative):
    client = family(new_topic(4))
    with ExitStack() as stack:
        members = [stack.enter_context(client.member(cooperative)) for _ in range(3)]
        wait_for_shares(members, 4)
        client.send(client.producer(), numbered(range(100)))
        wait_until(lambda: len(read_by(members)) >= 100)
        before = [(member.owned, len(member.revoked)) for member in members]

        grow(client, 8)
        assert set(client.send(client.producer(), numbered(range(100, 200)))) == {*range(8)}
        wait_for_shares(members, 8)
        wait_until(lambda: len(read_by(members)) >= 200)

        assert read_by(members) == [*range(200)]
        for member, (owned, revoked) in zip(members, before, strict=True):
            given_up = set(member.revoked[revoked:])
            assert (
                (given_up == set() and owned <= member.owned) if cooperative else owned <= given_up
            )


@both
def test_a_producer_moves_its_keys_only_after_its_refresh(new_topic, family):
    client, records = family(new_topic(4)), numbered(range(50))

    def predicted(count):
        route = ["route", "--placement", client.placement, "--partitions", str(count)]
        keys = b"\n".join(key for key, _ in records)
        lines = subprocess.check_output([os.environ["HEARTHBUS_BIN"], *route], input=keys)
        return [int(line) for line in lines.split()]

    producer = client.producer()
    assert client.send(producer, records) == predicted(4)
    grow(client, 8)
    assert client.send(producer, records) == predicted(4)
    client.refresh(producer)
    assert client.send(producer, records) == predicted(8) != predicted(4)


@both
def test_a_new_count_of_partitions_must_be_higher(new_topic, family):
    client = family(new_topic(4))
    assert client.grow(2) == INVALID_PARTITIONS
    assert client.grow(4) == INVALID_PARTITIONS


@both
def test_a_premium_hub_cannot_grow_past_100_partitions(new_topic, family):
    assert family(new_topic(4)).grow(101) == expected(event_hubs=INVALID_PARTITIONS, apache=0)


@both
def test_a_standard_hub_cannot_grow(new_topic, family):
    client = family(new_topic(4, tier="standard"))
    assert client.grow(8) == expected(event_hubs=INVALID_REQUEST, apache=0)


DOOMED = """
import sys, confluent_kafka
bootstrap, topic, group = sys.argv[1:]
consumer = confluent_kafka.Consumer({
    "bootstrap.servers": bootstrap, "group.id": group,
    "session.timeout.ms": 6000, "heartbeat.interval.ms": 100,
})
consumer.subscribe([topic])
while True:
    consumer.poll(1)
"""


@both
def test_a_killed_consumer_loses_its_partitions_after_its_timeout(new_topic, family):
    topic = new_topic(4)
    with family(topic).member(cooperative=False) as survivor:
        wait_for_shares([survivor], 4)
        command = [sys.executable, "-c", DOOMED, topic.bootstrap, topic.name, topic.group]
        with subprocess.Popen(command) as doomed:
            try:
                wait_until(lambda: len(survivor.owned) == 2)
            finally:
                doomed.kill()
        time.sleep(2)
        assert len(survivor.owned) == 2
        wait_for_shares([survivor], 4)


@both
@needs_hearthbus("it kills and restarts the broker")
def test_commits_survive_a_durable_restart(serve, family, tmp_path):
    server = serve("--kafka-port", 0, "--data", tmp_path / "data", hubs=[hub("clicks", 2)])
    for numbers in (range(10), range(10, 20)):
        client = family(Topic.on(server))
        client.send(client.producer(), numbered(numbers))
        with client.member(cooperative=False) as member:
            wait_until(lambda: len(member.records) >= 10)
        assert read_by([member]) == [*numbers]
        server.restart(signal.SIGKILL)
