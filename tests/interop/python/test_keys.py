"""With keys, a token's signature, expiry, scope and rights are all checked."""

import base64
import hmac
import time
from urllib.parse import quote_plus

import pytest
from azure.core.exceptions import HttpResponseError
from azure.eventhub import EventData
from azure.eventhub.exceptions import EventHubError
from azure.servicebus.exceptions import ServiceBusAuthenticationError, ServiceBusAuthorizationError

from clients import Reader, admin_client, bus_client, peek_all, producer, receive_one, send, stored
from server import hearthbus, hub, queue

KEYS = """\
SharedAccessKeyName=root;SharedAccessKey=root-secret
SharedAccessKeyName=sender;SharedAccessKey=sender-secret;Rights=Send
SharedAccessKeyName=listener;SharedAccessKey=listener-secret;Rights=Listen
SharedAccessKeyName=orders;SharedAccessKey=orders-secret;EntityPath=orders
"""
REFUSED = (ServiceBusAuthenticationError, ServiceBusAuthorizationError)


@pytest.fixture
def server(serve, tmp_path):
    (tmp_path / "keys").write_text(KEYS)
    queues = [queue("orders"), queue("orders-archive")]
    server = serve("--keys", tmp_path / "keys", "--log", queues=queues, hubs=[hub("clicks", 1)])
    yield server
    assert "-secret" not in server.stderr() + server.connection_string


def connection(server, credential):
    return f"Endpoint=sb://127.0.0.1:{server.port};{credential};UseDevelopmentEmulator=true"


def key(server, name, secret=None):
    secret = secret or f"{name}-secret"
    return connection(server, f"SharedAccessKeyName={name};SharedAccessKey={secret}")


def token(server, path, seconds):
    """A connection string with a token that the root key signed for a path."""
    resource = quote_plus(f"sb://127.0.0.1:{server.port}/{path}")
    expiry = int(time.time()) + seconds
    digest = hmac.digest(b"root-secret", f"{resource}\n{expiry}".encode(), "sha256")
    signature = quote_plus(base64.b64encode(digest))
    text = f"SharedAccessSignature sr={resource}&sig={signature}&se={expiry}&skn=root"
    return connection(server, f"SharedAccessSignature={text}")


def orders(server):
    with bus_client(key(server, "root")) as client:
        return stored(client, "orders")


def test_a_good_key_may_do_everything(server):
    with admin_client(server, key(server, "root")) as admin:
        admin.create_queue("invoices")
    with bus_client(key(server, "root")) as client:
        send(client, "invoices", "a")
        with client.get_queue_receiver("invoices") as receiver:
            receiver.complete_message(receive_one(receiver))
            assert peek_all(receiver) == []


@pytest.mark.parametrize(
    "credential",
    [
        pytest.param(lambda server: key(server, "root", "wrong"), id="wrong secret"),
        pytest.param(lambda server: key(server, "nobody", "root-secret"), id="unknown name"),
        pytest.param(lambda server: server.connection_string, id="placeholder"),
        pytest.param(lambda server: token(server, "", -3600), id="expired"),
    ],
)
def test_a_bad_credential_may_do_nothing(server, credential):
    with bus_client(credential(server)) as client, pytest.raises(REFUSED):
        send(client, "orders", "a")
    with admin_client(server, credential(server)) as admin, pytest.raises(HttpResponseError) as no:
        admin.delete_queue("orders")
    assert no.value.status_code == 401
    assert orders(server) == []


@pytest.mark.parametrize(
    "credential",
    [
        pytest.param(lambda server: key(server, "orders"), id="key"),
        pytest.param(lambda server: token(server, "orders", 3600), id="token"),
    ],
)
def test_a_scope_is_one_entity_and_not_a_prefix(server, credential):
    with bus_client(credential(server)) as client:
        send(client, "orders", "a")
        assert stored(client, "orders") == ["a"]
        with pytest.raises(REFUSED):
            send(client, "orders-archive", "b")


def test_each_right_allows_only_its_own(server):
    with bus_client(key(server, "sender")) as client:
        send(client, "orders", "a")
        with pytest.raises(REFUSED):
            stored(client, "orders")
    with bus_client(key(server, "listener")) as client:
        with pytest.raises(REFUSED):
            send(client, "orders", "b")
        assert stored(client, "orders") == ["a"]
    with (
        admin_client(server, key(server, "sender")) as admin,
        pytest.raises(HttpResponseError) as no,
    ):
        admin.delete_queue("orders")
    assert no.value.status_code == 401


def test_hubs_check_keys_too(server):
    with producer(key(server, "listener"), "clicks") as client:
        with pytest.raises(EventHubError, match=r"(?i)unauthorized"):
            client.send_event(EventData("refused"))
        assert client.get_partition_ids() == ["0"]
    with producer(key(server, "sender"), "clicks") as client:
        client.send_event(EventData("a"))
    with Reader(key(server, "listener"), "clicks", partition_id="0") as reader:
        assert reader.wait_for(1) == ["a"]


def test_the_program_signs_its_own_requests(server):
    assert "orders" in hearthbus("status", "--connection-string", key(server, "root")).stdout
    refused = hearthbus("status", "--connection-string", key(server, "root", "wrong-secret"))
    assert (refused.returncode != 0, refused.stdout) == (True, "")
    assert "wrong-secret" not in refused.stderr
