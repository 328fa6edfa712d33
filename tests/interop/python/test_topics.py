"""Topics, subscriptions and their rules."""

from azure.servicebus import NEXT_AVAILABLE_SESSION, ServiceBusMessage, ServiceBusSubQueue

from clients import bodies, peek_all, receive_one, send
from server import correlation_rule, sql_rule, subscription, topic


def copies(client, name, **options):
    with client.get_subscription_receiver("sales", name, **options) as receiver:
        return peek_all(receiver)


def sale(body, subject=None, **properties):
    return ServiceBusMessage(body, subject=subject, application_properties=properties)


def test_rules_choose_the_subscriptions(bus):
    sales = topic(
        "sales",
        subscription("all"),
        subscription("large", sql_rule("r", "quantity > 10 AND region LIKE 'e%'")),
        subscription("urgent", correlation_rule("r", Label="urgent", Properties={"quantity": 2})),
    )
    client = bus(topics=[sales])
    with client.get_topic_sender("sales") as sender:
        sender.send_messages(
            [
                sale("a", quantity=20, region="eu"),
                sale("b", "urgent", quantity=2),
                sale("c", "urgent", quantity=20, region="us"),
            ]
        )
    assert bodies(copies(client, "large")) == ["a"]
    assert bodies(copies(client, "urgent")) == ["b"]

    with client.get_subscription_receiver("sales", "large") as receiver:
        receiver.complete_message(receive_one(receiver))
        assert peek_all(receiver) == []
    assert bodies(copies(client, "all")) == ["a", "b", "c"]


def test_an_action_changes_only_its_own_copy(bus):
    rule = sql_rule("double", "1 = 1", "SET quantity = quantity * 2; SET sys.Label = 'doubled'")
    client = bus(topics=[topic("sales", subscription("plain"), subscription("changed", rule))])
    send(client, "sales", sale("a", "original", quantity=4))

    [plain], [changed] = copies(client, "plain"), copies(client, "changed")
    assert (plain.subject, plain.application_properties) == ("original", {b"quantity": 4})
    assert changed.subject == "doubled"
    assert changed.application_properties == {b"quantity": 8, b"RuleName": b"double"}


def test_a_filter_that_fails_dead_letters_its_copy(bus):
    client = bus(topics=[topic("sales", subscription("large", sql_rule("r", "quantity > 10")))])
    send(client, "sales", sale("a", quantity="many"))
    [letter] = copies(client, "large", sub_queue=ServiceBusSubQueue.DEAD_LETTER)
    assert letter.dead_letter_reason == "FilterException"


def test_a_subscription_can_have_sessions(bus):
    client = bus(topics=[topic("sales", subscription("carts", RequiresSession=True))])
    send(client, "sales", ServiceBusMessage("a", session_id="ann"))
    assert list(client.list_subscription_sessions("sales", "carts")) == ["ann"]
    options = {"session_id": NEXT_AVAILABLE_SESSION}
    with client.get_subscription_receiver("sales", "carts", **options) as receiver:
        assert (receiver.session.session_id, str(receive_one(receiver))) == ("ann", "a")
