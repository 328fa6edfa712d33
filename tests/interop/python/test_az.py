"""Azure's command line, against Resource Manager's routes."""

import pytest
from azure.eventhub import EventData

from clients import Reader, producer
from server import hub
from tools import Az, compiled

pytestmark = [pytest.mark.tools, pytest.mark.timeout(300)]
HERE = "--resource-group tests --namespace-name interop"


def send_to_each_partition(server, prefix):
    with producer(server.connection_string, "clicks") as client:
        for partition in client.get_partition_ids():
            client.send_event(EventData(f"{prefix}-{partition}"), partition_id=partition)


def check_growth_under_a_consumer(server, grow):
    with Reader(server.connection_string, "clicks", retry_total=3) as old:
        send_to_each_partition(server, "before")
        old.wait_for(2)
        grow()
        send_to_each_partition(server, "after")
        # It listed the partitions when it started, and so reads only the first two.
        assert sorted(old.wait_for(4)) == ["after-0", "after-1", "before-0", "before-1"]
    with Reader(server.connection_string, "clicks") as new:
        assert {"after-2", "after-3"} < set(new.wait_for(6))


def test_an_update_grows_a_hub_under_a_consumer(serve, tmp_path):
    server = serve("--tier", "premium", hubs=[hub("clicks", 2)])
    az = Az(server, tmp_path)
    update = f"eventhubs eventhub update {HERE} --name clicks --partition-count"
    check_growth_under_a_consumer(server, lambda: az(update, 4))
    assert "can only rise" in az.attempt(update, 3).stderr


def test_a_deployment_grows_a_hub_under_a_consumer(serve, tmp_path):
    template = compiled("site", tmp_path)
    server = serve("--config", template)
    az = Az(server, tmp_path)
    deploy = "deployment group create --resource-group tests --template-file"

    def grow():
        deployment = az(deploy, template, "--parameters", "partitions=4")["properties"]
        assert deployment["outputs"]["firstHub"]["value"] == "clicks"

    check_growth_under_a_consumer(server, grow)
    assert "can only rise" in az.attempt(deploy, template).stderr


def test_a_script_creates_a_topology(serve, tmp_path):
    az = Az(serve("--name", "interop"), tmp_path)
    az(f"eventhubs eventhub create {HERE} --name clicks --partition-count 3")
    az(f"eventhubs eventhub consumer-group create {HERE} --eventhub-name clicks --name billing")
    az(f"servicebus queue create {HERE} --name orders --enable-partitioning true")
    orders = az(f"servicebus queue update {HERE} --name orders --max-delivery-count 3")
    assert (orders["enablePartitioning"], orders["maxDeliveryCount"]) == (True, 3)

    az(f"servicebus topic create {HERE} --name events")
    az(f"servicebus topic subscription create {HERE} --topic-name events --name eu")
    az(f"servicebus topic subscription update {HERE} --topic-name events --name eu --status Active")
    rule = (
        f"servicebus topic subscription rule %s {HERE} --topic-name events --subscription-name eu"
    )
    az(rule % "create", "--name", "region", "--filter-sql-expression", "region = 'eu'")
    assert [rule["sqlFilter"]["sqlExpression"] for rule in az(rule % "list")] == ["region = 'eu'"]

    az(f"servicebus queue delete {HERE} --name orders")
    assert az(f"servicebus queue list {HERE}") == []
    assert az("eventhubs namespace show -g tests --name interop")["sku"]["name"] == "Standard"
