"""Stands in for Microsoft's unpublished test tools. Every test runs live; nothing is recorded."""

import namespace
import network
from azure.servicebus import _base_handler
from azure.servicebus.aio import _base_handler_async
from preparing import preparer


def _unchanged(test):
    return test


class AzureRecordedTestCase:
    await_prepared_test = staticmethod(_unchanged)


class AzureMgmtRecordedTestCase(AzureRecordedTestCase):
    pass


def get_credential(is_async=False):
    """The namespace's own key takes the place of a Microsoft Entra identity."""
    module = _base_handler_async if is_async else _base_handler
    return module.ServiceBusSharedKeyCredential(namespace.key_name(), namespace.SECRET)


@preparer
def PowerShellPreparer(_prepared, _service, **_values_for_playback):
    with namespace.running():
        key_name = namespace.key_name()
        yield {
            "servicebus_connection_str": namespace.connection_string(key_name),
            "servicebus_fully_qualified_namespace": network.HOST,
            "servicebus_sas_policy": key_name,
            "servicebus_sas_key": namespace.SECRET,
        }


def CachedResourceGroupPreparer(**_options):
    return _unchanged


def set_custom_default_matcher(**_options):
    pass


RandomNameResourceGroupPreparer = CachedResourceGroupPreparer
recorded_by_proxy = _unchanged
