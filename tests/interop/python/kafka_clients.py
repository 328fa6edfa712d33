"""confluent-kafka and kafka-python behind one face, so that a scenario runs with both."""

import threading

import confluent_kafka
import confluent_kafka.admin
import kafka
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor

from clients import PATIENCE, wait_until


class Member:
    """A consumer that polls on a thread of its own, and remembers what it was given."""

    def __init__(self):
        self.records, self.revoked, self.owned = [], [], set()
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self.run)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.thread.join()

    def run(self):
        try:
            while not self.stopping.is_set():
                self.poll()
        finally:
            self.consumer.close()

    def on_partitions_assigned(self, partitions):
        self.owned = self.owned | {own.partition for own in partitions}

    def on_partitions_revoked(self, partitions):
        self.revoked += [own.partition for own in partitions]
        self.owned = self.owned - {own.partition for own in partitions}


class Confluent:
    """librdkafka."""

    placement = "librdkafka"

    def __init__(self, topic, **settings):
        self.topic = topic
        self.settings = {"bootstrap.servers": topic.bootstrap, **settings}

    def producer(self, **settings):
        return confluent_kafka.Producer({**self.settings, "enable.idempotence": True, **settings})

    def send(self, producer, records):
        """Sends pairs of a key and a value, and returns their partitions."""
        reports = {}
        for at, (key, value) in enumerate(records):
            producer.produce(
                self.topic.name,
                value,
                key,
                on_delivery=lambda *report, at=at: reports.update({at: report}),
            )
        assert producer.flush(PATIENCE) == 0
        assert [error for error, _ in reports.values() if error] == []
        return [reports[at][1].partition() for at in sorted(reports)]

    def refresh(self, producer):
        producer.list_topics(self.topic.name, timeout=PATIENCE)

    def consumer(self, **settings):
        usual = {"group.id": self.topic.group, "auto.offset.reset": "earliest"}
        quick = {"heartbeat.interval.ms": 100, "topic.metadata.refresh.interval.ms": 500}
        return confluent_kafka.Consumer({**self.settings, **usual, **quick, **settings})

    def member(self, cooperative, **settings):
        strategy = "cooperative-sticky" if cooperative else "range"
        consumer = self.consumer(**{"partition.assignment.strategy": strategy}, **settings)
        return ConfluentMember(consumer, self.topic.name)

    def admin(self):
        return confluent_kafka.admin.AdminClient(self.settings)

    def grow(self, total):
        """Returns the error's code."""
        admin = self.admin()
        request = confluent_kafka.admin.NewPartitions(self.topic.name, total)
        error = admin.create_partitions([request])[self.topic.name].exception()
        return error.args[0].code() if error else 0


class ConfluentMember(Member):
    def __init__(self, consumer, topic):
        super().__init__()
        self.consumer = consumer
        consumer.subscribe(
            [topic],
            on_assign=lambda _, partitions: self.on_partitions_assigned(partitions),
            on_revoke=lambda _, partitions: self.on_partitions_revoked(partitions),
        )

    def poll(self):
        self.records += [own.value() for own in self.consumer.consume(100, 0.05) if not own.error()]


class Pure:
    """kafka-python."""

    placement = "kafka-java"

    def __init__(self, topic, **settings):
        self.topic = topic
        self.settings = {"bootstrap_servers": topic.bootstrap, **settings}

    def producer(self, **settings):
        return kafka.KafkaProducer(**self.settings, **settings)

    def send(self, producer, records):
        sent = [producer.send(self.topic.name, value, key) for key, value in records]
        return [own.get(PATIENCE).partition for own in sent]

    def refresh(self, producer):
        before = producer.partitions_for(self.topic.name)
        producer._metadata.request_update()
        producer._sender.wakeup()
        wait_until(lambda: producer.partitions_for(self.topic.name) != before)

    def consumer(self, **settings):
        usual = {"group_id": self.topic.group, "auto_offset_reset": "earliest"}
        quick = {"heartbeat_interval_ms": 100, "metadata_max_age_ms": 500}
        return kafka.KafkaConsumer(**{**self.settings, **usual, **quick, **settings})

    def member(self, cooperative):
        strategy = {"partition_assignment_strategy": [CooperativeStickyAssignor]}
        return PureMember(self.consumer(**(strategy if cooperative else {})), self.topic.name)

    def admin(self):
        return kafka.KafkaAdminClient(**self.settings)

    def grow(self, total):
        admin = self.admin()
        try:
            admin.create_partitions({self.topic.name: total})
        except kafka.errors.BrokerResponseError as error:
            return error.errno
        finally:
            admin.close()
        return 0


class PureMember(Member, kafka.ConsumerRebalanceListener):
    def __init__(self, consumer, topic):
        super().__init__()
        self.consumer = consumer
        consumer.subscribe([topic], listener=self)
        consumer.partitions_for_topic(topic)

    def poll(self):
        # After a change of metadata, kafka-python drops an assignment that comes between two polls.
        for records in self.consumer.poll(2000).values():
            self.records += [own.value for own in records]
