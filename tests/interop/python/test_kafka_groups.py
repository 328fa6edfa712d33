"""Kafka's consumer groups and producers, while a hub grows and while processes end."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from clients import wait_until
from kafka_clients import TOPIC, Confluent, Pure
from server import hub

both = pytest.mark.parametrize("family", [Confluent, Pure])


def start(serve, partitions, *arguments):
    return serve("--tier", "premium", "--kafka-port", 0, *arguments, hubs=[hub(TOPIC, partitions)])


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
def test_three_consumers_share_a_growing_hub(serve, family, cooperative):
    client = family(start(serve, 4))
    with ExitStack() as stack:
        members = [stack.enter_context(client.member(cooperative)) for _ in range(3)]
        wait_for_shares(members, 4)
        client.send(client.producer(), numbered(range(100)))
        wait_until(lambda: len(read_by(members)) >= 100)
        before = [(member.owned, len(member.revoked)) for member in members]

        assert client.grow(8) == 0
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
def test_a_producer_moves_its_keys_only_after_its_refresh(serve, family):
    client, records = family(start(serve, 4)), numbered(range(50))

    def predicted(count):
        route = ["route", "--placement", client.placement, "--partitions", str(count)]
        keys = b"\n".join(key for key, _ in records)
        lines = subprocess.check_output([os.environ["HEARTHBUS_BIN"], *route], input=keys)
        return [int(line) for line in lines.split()]

    producer = client.producer()
    assert client.send(producer, records) == predicted(4)
    assert client.grow(8) == 0
    assert client.send(producer, records) == predicted(4)
    client.refresh(producer)
    assert client.send(producer, records) == predicted(8) != predicted(4)


@both
def test_a_hub_never_shrinks_and_standard_cannot_grow(serve, family):
    premium = family(start(serve, 4))
    assert [premium.grow(total) for total in (2, 4, 101)] == [37, 37, 37]
    assert family(serve("--kafka-port", 0, hubs=[hub(TOPIC, 4)])).grow(8) == 42


DOOMED = """
import sys, confluent_kafka
consumer = confluent_kafka.Consumer({
    "bootstrap.servers": sys.argv[1], "group.id": "reports",
    "session.timeout.ms": 6000, "heartbeat.interval.ms": 100,
})
consumer.subscribe(["clicks"])
while True:
    consumer.poll(1)
"""


@both
def test_a_killed_consumer_loses_its_partitions_after_its_timeout(serve, family):
    server = start(serve, 4)
    with family(server).member(cooperative=False) as survivor:
        wait_for_shares([survivor], 4)
        command = [sys.executable, "-c", DOOMED, server.ready["kafka_bootstrap"]]
        with subprocess.Popen(command) as doomed:
            try:
                wait_until(lambda: len(survivor.owned) == 2)
            finally:
                doomed.kill()
        time.sleep(2)
        assert len(survivor.owned) == 2
        wait_for_shares([survivor], 4)


@both
def test_commits_survive_a_durable_restart(serve, family, tmp_path):
    server = start(serve, 2, "--data", tmp_path / "data")
    for numbers in (range(10), range(10, 20)):
        client = family(server)
        client.send(client.producer(), numbered(numbers))
        with client.member(cooperative=False) as member:
            wait_until(lambda: len(member.records) >= 10)
        assert read_by([member]) == [*numbers]
        server.restart(signal.SIGKILL)
