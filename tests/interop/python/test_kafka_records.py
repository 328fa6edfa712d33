"""Kafka's records, administration and logins, and the same log through Azure's client."""

import confluent_kafka
import kafka
import pytest
from azure.eventhub import EventData
from confluent_kafka import KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import ConfigResource, NewTopic

from clients import PATIENCE, Reader, producer, wait_until
from kafka_brokers import Topic, expected, needs_hearthbus
from kafka_clients import Confluent, Pure
from server import hub


@pytest.fixture
def topic(new_topic):
    return new_topic(1)


def read(client, count):
    consumer = client.consumer()
    consumer.assign([TopicPartition(client.topic.name, 0, 0)])
    records = consumer.consume(count, PATIENCE)
    consumer.close()
    return records


def outcome(topic, value, settings):
    """Sends one record from a producer with these settings, and returns the error's code."""
    errors = []
    sender = Confluent(topic).producer(**{"enable.idempotence": False, **settings})
    sender.produce(topic.name, value, on_delivery=lambda error, _: errors.append(error))
    sender.flush(PATIENCE)
    return errors[0].code() if errors[0] else 0


def create(topic, name, partitions, validate_only=False, **options):
    """Creates another topic on the same broker, and returns the error's code."""
    admin = Confluent(topic).admin()
    new = NewTopic(name, partitions, **options)
    error = admin.create_topics([new], validate_only=validate_only)[name].exception()
    return error.args[0].code() if error else 0


def listed_topics(topic):
    return Confluent(topic).admin().list_topics(timeout=PATIENCE).topics


def test_null_keys_tombstones_and_repeated_headers_survive(topic):
    client, headers = Confluent(topic), [("a", b"1"), ("a", None), ("b", b"")]
    sent = [(None, b"no key", headers), (b"", b"", None), (b"gone", None, None)]
    sender = client.producer(**{"compression.type": "gzip"})
    for key, value, own in sent:
        sender.produce(topic.name, value, key, headers=own)
    sender.flush(PATIENCE)
    assert [(own.key(), own.value(), own.headers()) for own in read(client, 3)] == sent
    pure = Pure(topic).consumer(group_id=None, consumer_timeout_ms=PATIENCE * 1000)
    pure.assign([kafka.TopicPartition(topic.name, 0)])
    records = [next(pure) for _ in sent]
    pure.close()
    assert [(own.key, own.value, own.headers or None) for own in records] == sent


@needs_hearthbus("Apache Kafka has no AMQP")
def test_one_log_has_two_views(serve):
    server = serve("--kafka-port", 0, hubs=[hub("clicks", 1)])
    topic = Topic.on(server)
    client, event = Confluent(topic), EventData("from AMQP")
    event.properties, event.message_id, event.content_type = {"n": "é"}, "id-1", "text/plain"
    event.raw_amqp_message.properties.content_encoding = "utf-8"
    with producer(server.connection_string, topic.name) as sender:
        sender.send_event(event, partition_key="eu")
    sender = client.producer()
    sender.produce(topic.name, b"from Kafka", b"key", headers={"h": b"1"})
    sender.flush(PATIENCE)

    with Reader(server.connection_string, topic.name) as reader:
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


def test_offsets_are_found_by_time(topic):
    client = Confluent(topic)
    client.send(client.producer(), [(None, b"a")])
    time = read(client, 1)[0].timestamp()[1]
    consumer = client.consumer()
    found = [
        consumer.offsets_for_times([TopicPartition(topic.name, 0, at)], PATIENCE)[0].offset
        for at in (time, time + 1)
    ]
    # After the last record, Event Hubs gives the end, and Apache Kafka no offset at all.
    assert found == [0, expected(event_hubs=1, apache=confluent_kafka.OFFSET_END)]
    assert consumer.get_watermark_offsets(TopicPartition(topic.name, 0), PATIENCE) == (0, 1)
    consumer.close()


@pytest.mark.parametrize("codec", ["snappy", "lz4", "zstd"])
def test_event_hubs_refuses_any_compression_but_gzip(topic, codec):
    code = outcome(topic, b"a" * 10_000, {"compression.type": codec})
    assert code == expected(event_hubs=KafkaError.UNSUPPORTED_FOR_MESSAGE_FORMAT, apache=0)


def test_a_record_over_the_limit_is_refused(topic):
    code = outcome(topic, b"a" * 2_000_000, {"message.max.bytes": 3_000_000})
    assert code == KafkaError.MSG_SIZE_TOO_LARGE


@needs_hearthbus("Apache Kafka has transactions")
def test_a_transactional_producer_is_refused(topic):
    with pytest.raises(KafkaException, match="TRANSACTIONAL_ID_AUTHORIZATION_FAILED"):
        Confluent(topic).producer(**{"transactional.id": "t"}).init_transactions(PATIENCE)


def test_a_new_topic_has_its_partitions_and_configs(topic):
    new = Topic(topic.bootstrap, f"{topic.name}-new")
    assert create(topic, new.name, 3, config={"cleanup.policy": "compact"}) == 0
    new.wait_for_partitions(3)
    assert len(listed_topics(topic)[new.name].partitions) == 3

    admin = Confluent(topic).admin()
    (described,) = admin.describe_configs([ConfigResource("topic", new.name)]).values()
    values = {name: own.value for name, own in described.result().items()}
    assert (values["cleanup.policy"], values["retention.ms"]) == ("compact", "604800000")


def test_a_dry_run_creates_no_topic(topic):
    assert create(topic, "dry", 2, validate_only=True) == 0
    assert "dry" not in listed_topics(topic)


def test_a_topic_cannot_be_created_twice(topic):
    assert create(topic, topic.name, 1) == KafkaError.TOPIC_ALREADY_EXISTS


def test_a_premium_hub_cannot_start_with_over_100_partitions(topic):
    code = create(topic, "wide", 101, validate_only=True)
    assert code == expected(event_hubs=KafkaError.INVALID_CONFIG, apache=0)


def test_a_config_that_kafka_does_not_know_is_refused(topic):
    assert create(topic, "odd", 1, config={"a": "b"}) == KafkaError.INVALID_CONFIG


def test_a_deleted_topic_is_no_longer_listed(topic):
    admin = Pure(topic).admin()
    assert topic.name in admin.list_topics()
    admin.delete_topics([topic.name])
    wait_until(lambda: topic.name not in admin.list_topics())
    admin.close()


@needs_hearthbus("it tries a flag of the program")
def test_a_missing_topic_is_created_only_if_the_server_was_told_to(serve):
    for flags, names in [((), []), (("--kafka-create-topics",), ["clicks"])]:
        topic = Topic.on(serve("--kafka-port", 0, *flags))
        Confluent(topic).producer().list_topics(topic.name, timeout=PATIENCE)
        assert [*listed_topics(topic)] == names


def test_groups_are_listed_described_and_deleted(topic):
    client = Confluent(topic)
    admin = client.admin()

    def is_listed():
        return topic.group in [own.group_id for own in admin.list_consumer_groups().result().valid]

    def delete():
        return admin.delete_consumer_groups([topic.group])[topic.group].exception()

    # A record gives the member something to commit, and so the group something to delete.
    client.send(client.producer(), [(None, b"a")])
    with client.member(cooperative=False, **{"client.id": "report-1"}) as member:
        wait_until(lambda: member.records)
        assert is_listed()
        group = admin.describe_consumer_groups([topic.group])[topic.group].result()
        assert group.state == confluent_kafka.ConsumerGroupState.STABLE
        assert group.partition_assignor == "range"
        (only,) = group.members
        assert (only.client_id, len(only.assignment.topic_partitions)) == ("report-1", 1)
        assert delete().args[0].code() == KafkaError.NON_EMPTY_GROUP
    assert is_listed() == expected(event_hubs=False, apache=True)
    assert delete() is None


@needs_hearthbus("only Event Hubs takes a connection string as a password")
def test_both_clients_log_in_over_tls_with_a_connection_string(serve, tmp_path):
    keys = tmp_path / "keys"
    keys.write_text("SharedAccessKeyName=root;SharedAccessKey=s3cret")
    server = serve("--kafka-port", 0, "--keys", keys, "--log", hubs=[hub("clicks", 1)])
    topic = Topic.on(server)
    password = server.connection_string.replace("<secret>", "s3cret")
    settings = {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": server.ca_certificate,
        "sasl.mechanism": "PLAIN",
        "sasl.username": "$ConnectionString",
    }
    pure = Pure(
        topic,
        security_protocol="SASL_SSL",
        ssl_cafile=server.ca_certificate,
        sasl_mechanism="PLAIN",
        sasl_plain_username="$ConnectionString",
        sasl_plain_password=password,
    )
    pure.send(pure.producer(), [(None, b"let in")])
    assert (
        read(Confluent(topic, **settings, **{"sasl.password": password}), 1)[0].value() == b"let in"
    )

    errors, wrong = [], {"sasl.password": password.replace("s3cret", "guess")}
    stranger = Confluent(topic, **settings, **wrong).producer(error_cb=errors.append)
    wait_until(lambda: stranger.poll(0.1) >= 0 and errors)
    assert errors[0].name() == "_AUTHENTICATION"
    assert "s3cret" not in server.stderr()


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_a_producers_fullest_batches_are_taken(topic, compression):
    client = Confluent(topic)
    sender = client.producer(**{"linger.ms": 500, "compression.type": compression})
    client.send(sender, [(b"key", b"v" * 200)] * 20_000)
    assert len(read(client, 20_000)) == 20_000
