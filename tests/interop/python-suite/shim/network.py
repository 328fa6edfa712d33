"""Confines this process to the one server that the current test started.

The name `localhost` stands for that server, on the two ports where an SDK looks for Azure. Every
other name fails to resolve and every other address refuses, other loopback ports included.
"""

import contextlib
import errno
import socket
import sys

HOST = "localhost"
_ADDRESS = "127.0.0.1"
_AZURE_PORTS = (443, 5671)
_LOOKUPS = ("socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo")
_CONNECTIONS = ("socket.connect", "socket.sendto", "socket.sendmsg")

_server_port = None


def confine():
    """Takes effect for the rest of the process's life."""
    socket.getaddrinfo = _resolve
    sys.addaudithook(_audit)


@contextlib.contextmanager
def leading_to(port):
    """Makes `HOST` lead to this loopback port."""
    global _server_port
    _server_port = port
    try:
        yield
    finally:
        _server_port = None


def _resolve(host, port, *_hints, **_named_hints):
    if host != HOST or port not in _AZURE_PORTS or _server_port is None:
        raise _unknown(host)
    return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (_ADDRESS, _server_port))]


def _audit(event, arguments):
    # The real getaddrinfo is heard only from code that took a reference to it before `confine`.
    if event in _LOOKUPS or event == "socket.getaddrinfo":
        raise _unknown(arguments[0])
    if event in _CONNECTIONS:
        address = arguments[1]
        # A connected socket sends without an address.
        if address is not None and address != (_ADDRESS, _server_port):
            raise ConnectionRefusedError(errno.ECONNREFUSED, f"{address} is not the test's server")


def _unknown(host):
    return socket.gaierror(socket.EAI_NONAME, f"{host} is not the test's server")
