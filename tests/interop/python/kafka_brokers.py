"""Which broker the Kafka scenarios run against.

Each starts a hearthbus of its own. If KAFKA_BOOTSTRAP is set, they all share that broker instead,
and expect Apache Kafka's answer wherever Event Hubs has another.
"""

import os
import uuid
from dataclasses import dataclass

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec

from clients import PATIENCE, wait_until

APACHE_BOOTSTRAP = os.environ.get("KAFKA_BOOTSTRAP")


def expected(*, event_hubs, apache):
    """States both sides of a difference, and picks the one for the broker under test."""
    return apache if APACHE_BOOTSTRAP else event_hubs


def needs_hearthbus(reason):
    return pytest.mark.skipif(bool(APACHE_BOOTSTRAP), reason=f"needs hearthbus: {reason}")


@dataclass
class Topic:
    """A topic on some broker, and a group to read it with. No other test uses either."""

    bootstrap: str
    name: str = "clicks"
    group: str = "reports"

    @classmethod
    def on(cls, server):
        """The hub `clicks` of a hearthbus."""
        return cls(server.ready["kafka_bootstrap"])

    @classmethod
    def create_on_apache(cls, partitions):
        unique = uuid.uuid4().hex
        topic = cls(APACHE_BOOTSTRAP, f"clicks-{unique}", f"reports-{unique}")
        admin = AdminClient({"bootstrap.servers": topic.bootstrap})
        admin.create_topics([NewTopic(topic.name, partitions)])[topic.name].result()
        topic.wait_for_partitions(partitions)
        return topic

    def wait_for_partitions(self, count):
        """Apache Kafka answers a request for new partitions before it serves them."""
        admin = AdminClient({"bootstrap.servers": self.bootstrap})
        ends = {TopicPartition(self.name, index): OffsetSpec.latest() for index in range(count)}

        def are_served():
            if len(admin.list_topics(self.name, PATIENCE).topics[self.name].partitions) < count:
                return False
            return not any(end.exception() for end in admin.list_offsets(ends).values())

        wait_until(are_served)
