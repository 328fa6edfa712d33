"""Azure's management SDKs, against Resource Manager's routes."""

import base64
import hashlib
import hmac
import time
from datetime import timedelta
from urllib.parse import quote_plus

import pytest
from azure.core.credentials import AccessToken
from azure.core.exceptions import (
    ClientAuthenticationError,
    HttpResponseError,
    ResourceNotFoundError,
)
from azure.mgmt.eventhub import EventHubManagementClient
from azure.mgmt.eventhub.models import ConsumerGroup, Eventhub, RetentionDescription
from azure.mgmt.servicebus import ServiceBusManagementClient
from azure.mgmt.servicebus.models import (
    CorrelationFilter,
    Rule,
    SBQueue,
    SBSubscription,
    SBTopic,
)
from azure.servicebus import ServiceBusMessage

from clients import bodies, bus_client, peek_all, producer, send
from server import hub, queue

# Any resource group will do, and the namespace is the one that is served.
HERE = ("tests", "interop")


class FixedToken:
    def __init__(self, token):
        self.token = token

    def get_token(self, *_scopes, **_options):
        return AccessToken(self.token, int(time.time()) + 3600)


def manage(client_type, server, token="any"):
    return client_type(
        FixedToken(token),
        "any-subscription",
        base_url=f"https://127.0.0.1:{server.port}",
        connection_verify=server.ca_certificate,
        use_env_settings=False,
        retry_total=0,
    )


def names(resources):
    return [resource.name for resource in resources]


def test_a_hub_is_created_with_its_settings(serve):
    hubs = manage(EventHubManagementClient, serve("--name", "interop")).event_hubs
    retention = RetentionDescription(cleanup_policy="Delete", retention_time_in_hours=30)
    wanted = Eventhub(partition_count=3, retention_description=retention)
    created = hubs.create_or_update(*HERE, "clicks", wanted)
    assert created.partition_ids == ["0", "1", "2"]
    assert created.retention_description.retention_time_in_hours == 30
    assert created.message_retention_in_days == 2
    assert created.id.endswith("/Microsoft.EventHub/namespaces/interop/eventhubs/clicks")
    assert names(hubs.list_by_namespace(*HERE)) == ["clicks"]


def test_putting_back_a_higher_count_grows_the_hub(serve):
    server = serve("--tier", "premium", hubs=[hub("clicks", 2)])
    hubs = manage(EventHubManagementClient, server).event_hubs
    clicks = hubs.get(*HERE, "clicks")
    clicks.partition_count = 5
    grown = hubs.create_or_update(*HERE, "clicks", clicks)
    assert grown.retention_description.retention_time_in_hours == 1
    with producer(server.connection_string, "clicks") as client:
        assert len(client.get_partition_ids()) == 5


def test_a_standard_hub_cannot_grow(serve):
    hubs = manage(EventHubManagementClient, serve(hubs=[hub("clicks", 2)])).event_hubs
    with pytest.raises(HttpResponseError, match="Standard tier") as refusal:
        hubs.create_or_update(*HERE, "clicks", Eventhub(partition_count=4))
    assert (refusal.value.status_code, refusal.value.error.code) == (400, "BadRequest")


def test_a_consumer_groups_life(serve):
    groups = manage(EventHubManagementClient, serve(hubs=[hub("clicks", 2)])).consumer_groups
    assert groups.create_or_update(*HERE, "clicks", "billing", ConsumerGroup()).name == "billing"
    assert names(groups.list_by_event_hub(*HERE, "clicks")) == ["$Default", "billing"]
    groups.delete(*HERE, "clicks", "billing")
    with pytest.raises(ResourceNotFoundError):
        groups.get(*HERE, "clicks", "billing")


def test_a_listed_connection_string_connects(serve):
    client = manage(EventHubManagementClient, serve(hubs=[hub("clicks", 2)]))
    keys = client.namespaces.list_keys(*HERE, "RootManageSharedAccessKey")
    with producer(keys.primary_connection_string, "clicks") as sender:
        assert sender.get_partition_ids() == ["0", "1"]


def test_an_update_keeps_a_partitioned_queues_other_settings(serve):
    queues = manage(ServiceBusManagementClient, serve("--name", "interop")).queues
    wanted = SBQueue(
        enable_partitioning=True,
        requires_duplicate_detection=True,
        duplicate_detection_history_time_window=timedelta(minutes=5),
    )
    orders = queues.create_or_update(*HERE, "orders", wanted)
    orders.max_delivery_count = 3
    updated = queues.create_or_update(*HERE, "orders", orders)
    assert (updated.max_delivery_count, updated.max_size_in_megabytes) == (3, 16 * 1024)
    assert updated.duplicate_detection_history_time_window == timedelta(minutes=5)


def test_a_queue_shows_its_messages(serve):
    server = serve(queues=[queue("orders")])
    with bus_client(server.connection_string) as client:
        send(client, "orders", "one", "two")
    orders = manage(ServiceBusManagementClient, server).queues.get(*HERE, "orders")
    assert orders.count_details.active_message_count == 2


def test_a_rule_filters_messages(serve):
    server = serve("--name", "interop")
    client = manage(ServiceBusManagementClient, server)
    client.topics.create_or_update(*HERE, "events", SBTopic())
    client.subscriptions.create_or_update(*HERE, "events", "eu", SBSubscription())
    wanted = CorrelationFilter(label="paid", properties={"region": "eu"})
    rule = Rule(filter_type="CorrelationFilter", correlation_filter=wanted)
    client.rules.create_or_update(*HERE, "events", "eu", "paid", rule)
    assert names(client.rules.list_by_subscriptions(*HERE, "events", "eu")) == ["paid"]

    with bus_client(server.connection_string) as bus:
        for region in ("us", "eu"):
            properties = {"region": region}
            message = ServiceBusMessage(region, subject="paid", application_properties=properties)
            send(bus, "events", message)
        with bus.get_subscription_receiver("events", "eu") as receiver:
            assert bodies(peek_all(receiver)) == ["eu"]


def signature(name, secret):
    resource, expiry = quote_plus("https://localhost/"), int(time.time()) + 600
    digest = hmac.digest(secret.encode(), f"{resource}\n{expiry}".encode(), hashlib.sha256)
    signed = quote_plus(base64.b64encode(digest))
    return f"SharedAccessSignature sr={resource}&sig={signed}&se={expiry}&skn={name}"


def test_with_keys_the_token_is_a_signature(serve, tmp_path):
    keys = tmp_path / "keys"
    keys.write_text("SharedAccessKeyName=root;SharedAccessKey=secret\n")
    server = serve("--keys", keys, queues=[queue("orders")])
    with pytest.raises(ClientAuthenticationError):
        manage(ServiceBusManagementClient, server).queues.get(*HERE, "orders")
    client = manage(ServiceBusManagementClient, server, signature("root", "secret"))
    assert client.queues.get(*HERE, "orders").name == "orders"
