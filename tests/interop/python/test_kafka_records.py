"""Kafka's records, administration and logins, and the same log through Azure's client."""

import confluent_kafka
import kafka
import pytest
from azure.eventhub import EventData
from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import ConfigResource, NewTopic

from clients import PATIENCE, Reader, producer, wait_until
from kafka_clients import TOPIC, Confluent, Pure
from server import hub


@pytest.fixture
def server(serve):
    return serve("--tier", "premium", "--kafka-port", 0, hubs=[hub(TOPIC, 1)])


def read(client, count):
    consumer = client.consumer()
    consumer.assign([TopicPartition(TOPIC, 0, 0)])
    records = consumer.consume(count, PATIENCE)
    consumer.close()
    return records


def outcome(sender, value):
    errors = []
    sender.produce(TOPIC, value, on_delivery=lambda error, _: errors.append(error))
    sender.flush(PATIENCE)
    return errors[0].code() if errors[0] else 0


def test_null_keys_tombstones_and_repeated_headers_survive(server):
    client, headers = Confluent(server), [("a", b"1"), ("a", None), ("b", b"")]
    sent = [(None, b"no key", headers), (b"", b"", None), (b"gone", None, None)]
    sender = client.producer(**{"compression.type": "gzip"})
    for key, value, own in sent:
        sender.produce(TOPIC, value, key, headers=own)
    sender.flush(PATIENCE)
    assert [(own.key(), own.value(), own.headers()) for own in read(client, 3)] == sent
    pure = Pure(server).consumer(group_id=None, consumer_timeout_ms=PATIENCE * 1000)
    pure.assign([kafka.TopicPartition(TOPIC, 0)])
    records = [next(pure) for _ in sent]
    pure.close()
    assert [(own.key, own.value, own.headers or None) for own in records] == sent


def test_one_log_has_two_views(server):
    client, event = Confluent(server), EventData("from AMQP")
    event.properties, event.message_id, event.content_type = {"n": "é"}, "id-1", "text/plain"
    event.raw_amqp_message.properties.content_encoding = "utf-8"
    with producer(server.connection_string, TOPIC) as sender:
        sender.send_event(event, partition_key="eu")
    sender = client.producer()
    sender.produce(TOPIC, b"from Kafka", b"key", headers={"h": b"1"})
    sender.flush(PATIENCE)

    with Reader(server.connection_string, TOPIC) as reader:
        assert reader.wait_for(2) == ["from AMQP", "from Kafka"]
    first, second = reader.events
    assert (second.partition_key, second.properties) == (None, {b"h": b"1"})
    assert second.raw_amqp_message.annotations[b"x-opt-kafka-key"] == b"key"
    record, _ = read(client, 2)
    assert (record.key(), record.offset()) == (None, first.sequence_number)
    assert record.timestamp()[1] == round(first.enqueued_time.timestamp() * 1000)
    assert dict(record.headers()) == {
        "message-id": b"id-1",
        "content-type": b"text/plain",
        "content-encoding": b"utf-8",
        "x-opt-partition-key": b"\xa1\x02eu",
        "n": b"\xa1\x02\xc3\xa9",
    }


def test_offsets_are_found_by_time(server):
    client = Confluent(server)
    client.send(client.producer(), [(None, b"a")])
    time = read(client, 1)[0].timestamp()[1]
    consumer = client.consumer()
    found = [
        consumer.offsets_for_times([TopicPartition(TOPIC, 0, at)], PATIENCE)[0].offset
        for at in (time, time + 1)
    ]
    assert found == [0, 1]
    assert consumer.get_watermark_offsets(TopicPartition(TOPIC, 0), PATIENCE) == (0, 1)
    consumer.close()


def test_what_the_tier_lacks_is_refused(server):
    client = Confluent(server)
    for codec in ("snappy", "lz4", "zstd"):
        sender = client.producer(**{"compression.type": codec, "enable.idempotence": False})
        assert outcome(sender, b"a" * 10_000) == 43
    large = client.producer(**{"message.max.bytes": 3_000_000, "enable.idempotence": False})
    assert outcome(large, b"a" * 2_000_000) == 10
    with pytest.raises(KafkaException, match="TRANSACTIONAL_ID_AUTHORIZATION_FAILED"):
        client.producer(**{"transactional.id": "t"}).init_transactions(PATIENCE)


def test_topics_are_created_described_and_deleted(server):
    admin, configs = Confluent(server).admin(), {"cleanup.policy": "compact"}

    def create(*arguments, validate_only=False, **options):
        topic = NewTopic(*arguments, **options)
        error = admin.create_topics([topic], validate_only=validate_only)[topic.topic].exception()
        return error.args[0].code() if error else 0

    assert [create("dry", 2, validate_only=True), create("new", 3, config=configs)] == [0, 0]
    assert [create("new", 3), create("wide", 101), create("odd", 1, config={"a": "b"})] == [
        36,
        40,
        40,
    ]
    topics = admin.list_topics(timeout=PATIENCE).topics
    assert {name: len(own.partitions) for name, own in topics.items()} == {TOPIC: 1, "new": 3}
    (described,) = admin.describe_configs([ConfigResource("topic", "new")]).values()
    values = {name: own.value for name, own in described.result().items()}
    assert (values["cleanup.policy"], values["retention.ms"]) == ("compact", "604800000")
    pure = Pure(server).admin()
    pure.delete_topics(["new"])
    assert pure.list_topics() == [TOPIC]
    pure.close()


def test_a_missing_topic_is_created_only_if_the_server_was_told_to(serve):
    for flags, expected in [((), []), (("--kafka-create-topics",), [TOPIC])]:
        client = Confluent(serve("--kafka-port", 0, *flags))
        client.producer().list_topics(TOPIC, timeout=PATIENCE)
        assert [*client.admin().list_topics(timeout=PATIENCE).topics] == expected


def test_groups_are_listed_described_and_deleted(server):
    client = Confluent(server)
    admin = client.admin()
    with client.member(cooperative=False, **{"client.id": "report-1"}) as member:
        wait_until(lambda: member.owned)
        assert [own.group_id for own in admin.list_consumer_groups().result().valid] == ["reports"]
        group = admin.describe_consumer_groups(["reports"])["reports"].result()
        assert (group.state, group.partition_assignor) == (
            confluent_kafka.ConsumerGroupState.STABLE,
            "range",
        )
        (only,) = group.members
        assert (only.client_id, len(only.assignment.topic_partitions)) == ("report-1", 1)
        refusal = admin.delete_consumer_groups(["reports"])["reports"].exception()
        assert refusal.args[0].code() == 68
    assert admin.list_consumer_groups().result().valid == []
    assert admin.delete_consumer_groups(["reports"])["reports"].exception() is None


def test_both_clients_log_in_over_tls_with_a_connection_string(serve, tmp_path):
    keys = tmp_path / "keys"
    keys.write_text("SharedAccessKeyName=root;SharedAccessKey=s3cret")
    server = serve("--kafka-port", 0, "--keys", keys, "--log", hubs=[hub(TOPIC, 1)])
    password = server.connection_string.replace("<secret>", "s3cret")
    settings = {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": server.ca_certificate,
        "sasl.mechanism": "PLAIN",
        "sasl.username": "$ConnectionString",
    }
    pure = Pure(
        server,
        security_protocol="SASL_SSL",
        ssl_cafile=server.ca_certificate,
        sasl_mechanism="PLAIN",
        sasl_plain_username="$ConnectionString",
        sasl_plain_password=password,
    )
    pure.send(pure.producer(), [(None, b"let in")])
    assert (
        read(Confluent(server, **settings, **{"sasl.password": password}), 1)[0].value()
        == b"let in"
    )

    errors, wrong = [], {"sasl.password": password.replace("s3cret", "guess")}
    stranger = Confluent(server, **settings, **wrong).producer(error_cb=errors.append)
    wait_until(lambda: stranger.poll(0.1) >= 0 and errors)
    assert errors[0].name() == "_AUTHENTICATION"
    assert "s3cret" not in server.stderr()


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_a_producers_fullest_batches_are_taken(server, compression):
    client = Confluent(server)
    sender = client.producer(**{"linger.ms": 500, "compression.type": compression})
    client.send(sender, [(b"key", b"v" * 200)] * 20_000)
    assert len(read(client, 20_000)) == 20_000
