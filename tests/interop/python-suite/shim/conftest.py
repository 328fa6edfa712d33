"""Confines the network, applies the list of expected failures and puts slow tests first."""

from collections import Counter
from functools import partial
from pathlib import Path

import network
import pytest
from azure.servicebus import AutoLockRenewer
from azure.servicebus._transport._pyamqp_transport import PyamqpTransport
from azure.servicebus.aio._transport._pyamqp_transport_async import PyamqpTransportAsync

network.confine()

# Parts of the names of tests that wait for over a minute, slowest first.
_SLOW = (
    "large_messages_w_sleep",
    "keep_conn_alive",
    "resume_after_link_timeout",
    "connection_failure_is_idempotent",
    "cancel_scheduled_messages",
    "github_issue_6178",
    "release_messages",
    "schedule_message",
    "schedule_multiple_messages",
    "with_autolockrenew",
    "next_available_session_timeout",
    "session_pool",
)
_RENEWS_MANY_LOCKS = "test_queue_receive_handler_with_autolockrenew_many_msgs"


@pytest.fixture(autouse=True)
def _restore_the_parser(monkeypatch):
    """Two tests replace this method of a class and leave it so, which fails later tests."""
    for transport in (PyamqpTransport, PyamqpTransportAsync):
        parser = staticmethod(transport.parse_received_message)
        monkeypatch.setattr(transport, "parse_received_message", parser)


@pytest.fixture(autouse=True)
def _renew_many_locks_on_one_thread(request, monkeypatch):
    """Several renewing threads stall each other, and the test is then a matter of chance.

    See README.md. The first of a renewer's workers only hands out the renewals.
    """
    if request.node.originalname == _RENEWS_MANY_LOCKS:
        renewer = partial(AutoLockRenewer, max_workers=2)
        monkeypatch.setattr(request.module, "AutoLockRenewer", renewer)


def pytest_addoption(parser):
    parser.addoption(
        "--check-list", action="store_true", help="fail unless every listed test is collected"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    expected = _expected_failures()
    for item in items:
        # Microsoft excuses a few tests for faults of the service. Here only the list excuses.
        item.own_markers[:] = [mark for mark in item.own_markers if mark.name != "xfail"]
        if reason := expected.pop(item.nodeid, None):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
        item.user_properties.append(("uses_server", _uses_server(item)))
    if expected and config.getoption("check_list"):
        raise pytest.UsageError(f"listed as failing, but not in the suite: {', '.join(expected)}")
    items[:] = _slowest_first(items)


def pytest_terminal_summary(terminalreporter):
    """Counts apart the tests that say something about hearthbus. The others test the SDK alone."""
    outcomes = Counter(
        outcome
        for outcome in ("passed", "failed", "xfailed", "skipped")
        for report in terminalreporter.getreports(outcome)
        if ("uses_server", True) in getattr(report, "user_properties", ())
    )
    if outcomes:
        counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
        terminalreporter.write_line(f"Of the tests that use a server: {counts}")


def _expected_failures():
    lines = Path(__file__).with_name("expected-failures.txt").read_text().splitlines()
    return dict(line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))


def _uses_server(item):
    return getattr(item.function, "uses_server", False)


def _slowest_first(items):
    """A worker reserves its next test before it starts one, so a quick test follows a slow one."""

    def rank(item):
        return next((i for i, part in enumerate(_SLOW) if part in item.name), len(_SLOW))

    quick = [item for item in items if not _uses_server(item)]
    ordered = []
    for item in sorted(filter(_uses_server, items), key=rank):
        ordered.append(item)
        if quick:
            ordered.append(quick.pop())
    return ordered + quick
