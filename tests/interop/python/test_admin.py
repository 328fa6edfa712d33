"""The administration client, which speaks only HTTPS."""

from datetime import timedelta

import pytest
from azure.core.exceptions import HttpResponseError, ResourceExistsError, ResourceNotFoundError
from azure.servicebus import ServiceBusMessage
from azure.servicebus.exceptions import MessagingEntityDisabledError
from azure.servicebus.management import CorrelationRuleFilter, SqlRuleAction, SqlRuleFilter

from clients import admin_client, bodies, bus_client, now, peek_all, receive_one, send


@pytest.fixture
def server(serve):
    return serve("--tier", "standard")


@pytest.fixture
def admin(server):
    with admin_client(server) as admin:
        yield admin


@pytest.fixture
def client(server):
    with bus_client(server.connection_string) as client:
        yield client


def test_a_queue_is_created_read_updated_and_deleted(admin):
    settings = {
        "lock_duration": timedelta(seconds=45),
        "max_delivery_count": 4,
        "requires_session": True,
        "requires_duplicate_detection": True,
        "duplicate_detection_history_time_window": timedelta(minutes=2),
        "default_message_time_to_live": timedelta(days=3),
        "dead_lettering_on_message_expiration": True,
        "auto_delete_on_idle": timedelta(hours=1),
        "max_size_in_megabytes": 2048,
        "user_metadata": "<b>R&D</b> ]]> 'café'",
    }
    for queue in (admin.create_queue("shop/orders", **settings), admin.get_queue("shop/orders")):
        assert queue.name == "shop/orders"
        assert {name: queue[name] for name in settings} == settings

    admin.update_queue(queue, max_delivery_count=7)
    queue = admin.get_queue("shop/orders")
    assert {name: queue[name] for name in settings} == {**settings, "max_delivery_count": 7}

    admin.delete_queue("shop/orders")
    with pytest.raises(ResourceNotFoundError):
        admin.get_queue("shop/orders")


def test_refusals_are_the_clients_own_errors(admin):
    queue = admin.create_queue("orders")
    with pytest.raises(ResourceExistsError):
        admin.create_queue("ORDERS")
    with pytest.raises(ResourceNotFoundError):
        admin.delete_queue("nowhere")
    with pytest.raises(ResourceNotFoundError):
        admin.create_subscription("nowhere", "all")
    with pytest.raises(HttpResponseError, match="lock time exceeds") as refusal:
        admin.create_queue("slow", lock_duration=timedelta(minutes=6))
    assert refusal.value.status_code == 400
    with pytest.raises(HttpResponseError, match="cannot be changed"):
        admin.update_queue(queue, requires_session=True)


def test_lists_are_paged_and_keep_kinds_apart(admin):
    assert list(admin.list_queues()) == []
    names = [f"queue-{number:03}" for number in range(105)]
    for name in names:
        admin.create_queue(name)
    admin.create_topic("sales")
    assert [queue.name for queue in admin.list_queues()] == names
    assert [topic.name for topic in admin.list_topics()] == ["sales"]


def test_runtime_properties_count_messages(admin, client):
    admin.create_queue("orders")
    later = ServiceBusMessage("later", scheduled_enqueue_time_utc=now() + timedelta(hours=1))
    send(client, "orders", "dead", "a", "b", later)
    with client.get_queue_receiver("orders") as receiver:
        receiver.dead_letter_message(receive_one(receiver))

    counts = admin.get_queue_runtime_properties("orders")
    assert (counts.active_message_count, counts.scheduled_message_count) == (2, 1)
    assert (counts.dead_letter_message_count, counts.total_message_count) == (1, 4)
    assert counts.size_in_bytes > 0
    assert now() - timedelta(minutes=1) < counts.created_at_utc <= now()


def test_a_disabled_queue_refuses_sends(admin, client):
    admin.update_queue(admin.create_queue("orders"), status="SendDisabled")
    with pytest.raises(MessagingEntityDisabledError):
        send(client, "orders", "a")


def test_rules_read_back_and_take_effect(admin, client):
    admin.create_topic("sales")
    admin.create_subscription("sales", "picked", max_delivery_count=2)
    assert [(s.name, s.max_delivery_count) for s in admin.list_subscriptions("sales")] == [
        ("picked", 2)
    ]
    assert [rule.name for rule in admin.list_rules("sales", "picked")] == ["$Default"]

    large = SqlRuleFilter("quantity > @least AND note <> '<&>'", parameters={"@least": 10})
    properties = {"level": 2, "ratio": 0.5, "paid": True, "region": "eu"}
    urgent = CorrelationRuleFilter(label="urgent", properties=properties)
    admin.delete_rule("sales", "picked", "$Default")
    admin.create_rule("sales", "picked", "large", filter=large, action=SqlRuleAction("SET a = 1"))
    admin.create_rule("sales", "picked", "urgent", filter=urgent)

    rule = admin.get_rule("sales", "picked", "large")
    assert rule.filter.sql_expression == large.sql_expression
    assert (rule.filter.parameters, rule.action.sql_expression) == ({"@least": 10}, "SET a = 1")
    rule = admin.get_rule("sales", "picked", "urgent")
    assert (rule.filter.label, rule.filter.properties) == ("urgent", properties)

    send(
        client,
        "sales",
        ServiceBusMessage("large", application_properties={"quantity": 11, "note": ""}),
        ServiceBusMessage("small", application_properties={"quantity": 10, "note": ""}),
        ServiceBusMessage("urgent", subject="urgent", application_properties=properties),
    )
    with client.get_subscription_receiver("sales", "picked") as receiver:
        assert bodies(peek_all(receiver)) == ["large", "urgent"]
    assert admin.get_subscription_runtime_properties("sales", "picked").active_message_count == 2
    assert admin.get_topic_runtime_properties("sales").subscription_count == 1

    with pytest.raises(HttpResponseError, match="error parsing the SQL"):
        admin.create_rule("sales", "picked", "broken", filter=SqlRuleFilter("a == 1"))


def test_the_certificate_is_good_for_localhost_too(server):
    by_name = server.connection_string.replace("127.0.0.1", "localhost")
    with admin_client(server, by_name) as admin:
        assert admin.get_namespace_properties().messaging_sku == "Standard"
