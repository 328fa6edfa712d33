"""Stands in for the suite's module of this name, which makes its resources in Azure.

Defaults are those of the original. Each test has its own server, so nothing is cached or deleted.
"""

import uuid
from types import SimpleNamespace

import namespace
import network
from azure.servicebus.management import AuthorizationRule, ServiceBusAdministrationClient
from devtools_testutils import CachedResourceGroupPreparer
from preparing import preparer

SERVICEBUS_ENDPOINT_SUFFIX = ""


def _administration():
    return ServiceBusAdministrationClient.from_connection_string(
        namespace.connection_string(namespace.key_name())
    )


def _unique(prefix):
    return prefix + uuid.uuid4().hex[:8]


def _right_names(access_rights):
    return [getattr(right, "value", right) for right in access_rights]


@preparer
def ServiceBusNamespacePreparer(_prepared, name_prefix=""):
    with namespace.running():
        key_name = namespace.key_name()
        yield {
            "servicebus_namespace": SimpleNamespace(name=network.HOST),
            "servicebus_namespace_connection_string": namespace.connection_string(key_name),
            "servicebus_namespace_key_name": key_name,
            "servicebus_namespace_primary_key": namespace.SECRET,
        }


@preparer
def ServiceBusQueuePreparer(
    _prepared, name_prefix="", parameter_name="servicebus_queue", lock_duration="PT30S", **settings
):
    with _administration() as client:
        queue = client.create_queue(_unique(name_prefix), lock_duration=lock_duration, **settings)
    yield {parameter_name: queue}


@preparer
def ServiceBusTopicPreparer(_prepared, name_prefix=""):
    with _administration() as client:
        topic = client.create_topic(_unique(name_prefix))
    yield {"servicebus_topic": topic}


@preparer
def ServiceBusSubscriptionPreparer(prepared, name_prefix="", lock_duration="PT60S", **settings):
    topic = prepared["servicebus_topic"]
    with _administration() as client:
        subscription = client.create_subscription(
            topic.name, _unique(name_prefix), lock_duration=lock_duration, **settings
        )
    yield {"servicebus_subscription": subscription}


@preparer
def ServiceBusNamespaceAuthorizationRulePreparer(
    _prepared, name_prefix="", access_rights=namespace.ALL_RIGHTS
):
    name = namespace.key_name(_right_names(access_rights))
    yield {
        "servicebus_authorization_rule": SimpleNamespace(name=name),
        "servicebus_authorization_rule_connection_string": namespace.connection_string(name),
    }


@preparer
def ServiceBusQueueAuthorizationRulePreparer(
    prepared, name_prefix="", access_rights=namespace.ALL_RIGHTS
):
    queue = prepared["servicebus_queue"]
    name = _unique(name_prefix)
    rule = AuthorizationRule(
        type="SharedAccessAuthorizationRule",
        claim_type="SharedAccessKey",
        claim_value="None",
        rights=_right_names(access_rights),
        key_name=name,
        primary_key=namespace.SECRET,
        secondary_key=namespace.SECRET,
    )
    with _administration() as client:
        client.update_queue(queue, authorization_rules=[rule])
    yield {
        "servicebus_queue_authorization_rule": SimpleNamespace(name=name),
        "servicebus_queue_authorization_rule_connection_string": (
            f"{namespace.connection_string(name)};EntityPath={queue.name}"
        ),
    }


CachedServiceBusResourceGroupPreparer = CachedResourceGroupPreparer
CachedServiceBusNamespacePreparer = ServiceBusNamespacePreparer
CachedServiceBusQueuePreparer = ServiceBusQueuePreparer
CachedServiceBusTopicPreparer = ServiceBusTopicPreparer
CachedServiceBusSubscriptionPreparer = ServiceBusSubscriptionPreparer
