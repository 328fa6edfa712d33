"""A namespace for one test: a hearthbus process, reached over TLS with keys, as Azure is."""

import base64
import contextlib
import json
import os
import secrets
import ssl
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import aiohttp.connector
import certifi
import network

ALL_RIGHTS = ("Listen", "Manage", "Send")
SECRET = base64.b64encode(secrets.token_bytes(32)).decode()

# A namespace's keys are fixed when it starts, so it has one for each possible set of rights.
_RIGHTS = (("Listen",), ("Send",), ("Listen", "Send"), ALL_RIGHTS)
_SECONDS_TO_STOP = 20


def key_name(rights=ALL_RIGHTS):
    """The name of the namespace's key that has exactly these rights."""
    return "".join(sorted(rights))


def connection_string(name):
    """Connects with the key of this name."""
    return f"Endpoint=sb://{network.HOST}/;SharedAccessKeyName={name};SharedAccessKey={SECRET}"


@contextlib.contextmanager
def running():
    """Serves an empty Standard namespace, and fails unless the server then stops cleanly."""
    with tempfile.TemporaryDirectory() as directory:
        keys = Path(directory, "keys")
        keys.write_text("".join(_key_line(rights) for rights in _RIGHTS))
        command = [os.environ["HEARTHBUS_BIN"], "serve", "--tier", "standard", "--port", "0"]
        with subprocess.Popen(
            [*command, "--keys", keys, "--json"], stdout=subprocess.PIPE
        ) as server:
            try:
                announcement = server.stdout.readline()
                if not announcement:
                    raise RuntimeError("hearthbus did not start")
                ready = json.loads(announcement)
                with network.leading_to(ready["port"]), _trusting(ready["ca_certificate"]):
                    yield
            finally:
                _stop(server)


def _key_line(rights):
    return (
        f"SharedAccessKeyName={key_name(rights)};SharedAccessKey={SECRET};"
        f"Rights={','.join(rights)}\n"
    )


def _stop(server):
    server.terminate()
    try:
        server.wait(_SECONDS_TO_STOP)
    finally:
        server.kill()
    if server.returncode != 0:
        raise RuntimeError(f"hearthbus exited with status {server.returncode}")


@contextlib.contextmanager
def _trusting(certificate):
    """Makes this the default authority of the SDK's three TLS clients: AMQP, requests, aiohttp."""
    context = ssl.create_default_context(cafile=certificate)
    with (
        mock.patch.object(certifi, "where", return_value=certificate),
        mock.patch.dict(os.environ, REQUESTS_CA_BUNDLE=certificate, no_proxy="*"),
        mock.patch.object(aiohttp.connector, "_SSL_CONTEXT_VERIFIED", context),
    ):
        yield
