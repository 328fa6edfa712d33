"""`hearthbus set-partitions` grows a hub under open clients."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

from azure.eventhub import EventData

from clients import Reader, producer, wait_until
from server import hearthbus, hub


def set_partitions(server, count):
    address = server.connection_string
    return hearthbus("set-partitions", "clicks", count, "--connection-string", address)


def test_growth_loses_and_repeats_nothing(serve):
    server = serve("--tier", "premium", hubs=[hub("clicks", 2)])
    address = server.connection_string
    sent, enough = [], Event()

    def keep_sending():
        with producer(address, "clicks", retry_total=3, retry_backoff_factor=0.05) as client:
            while not enough.wait(0.005):
                body = str(len(sent))
                client.send_event(EventData(body), partition_key=f"user-{len(sent) % 20}")
                sent.append(body)

    with ThreadPoolExecutor() as pool, Reader(address, "clicks", retry_total=3) as old:
        sending = pool.submit(keep_sending)
        try:
            wait_until(lambda: set(old.partitions) == {"0", "1"} or sending.done())
            assert set_partitions(server, 4).returncode == 0
            target = len(sent) + 40
            wait_until(lambda: len(sent) >= target or sending.done())
        finally:
            enough.set()
        sending.result()

        with Reader(address, "clicks") as new:
            assert sorted(new.wait_for(len(sent)), key=int) == sent
        assert set(new.partitions) == {"0", "1", "2", "3"}

        # The consumer that was open listed the partitions once, and so reads only the first two.
        placed = zip(new.events, new.partitions, strict=True)
        expected = [event.body_as_str() for event, partition in placed if partition in ("0", "1")]
        assert sorted(old.wait_for(len(expected))) == sorted(expected)


def test_a_hub_never_shrinks(serve):
    server = serve("--tier", "premium", hubs=[hub("clicks", 2)])
    refused = set_partitions(server, 1)
    assert refused.returncode != 0
    assert "partition" in refused.stderr.lower()
    with producer(server.connection_string, "clicks") as client:
        assert client.get_partition_ids() == ["0", "1"]


def test_the_standard_tier_cannot_grow(serve):
    refused = set_partitions(serve("--tier", "standard", hubs=[hub("clicks", 2)]), 4)
    assert refused.returncode != 0
    assert "Standard" in refused.stderr
