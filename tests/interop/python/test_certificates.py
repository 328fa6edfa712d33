"""An authority that outlives a restart, and a certificate of the user's own."""

import socket
import ssl
import stat
import subprocess
from pathlib import Path

import pytest

from server import hearthbus


def shake_hands(server, trusted_pem):
    context = ssl.create_default_context(cadata=trusted_pem)
    with socket.create_connection(("127.0.0.1", server.port)) as plain:
        context.wrap_socket(plain, server_hostname="localhost").close()


def make_certificate(stem):
    certificate, key = stem.with_suffix(".crt"), stem.with_suffix(".key")
    subject = ["-subj", "/CN=own", "-addext", "subjectAltName=DNS:localhost"]
    files = ["-out", certificate, "-keyout", key]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


def test_an_authority_is_forgotten_by_default(serve):
    server = serve()
    trusted = Path(server.ca_certificate).read_text()
    server.restart()
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(server, trusted)


def test_a_kept_authority_is_trusted_after_a_restart(serve, tmp_path):
    server = serve("--authority", tmp_path / "tls")
    trusted = Path(server.ca_certificate).read_text()
    server.restart()
    shake_hands(server, trusted)
    assert Path(server.ca_certificate).read_text() == trusted
    assert stat.S_IMODE((tmp_path / "tls" / "ca-key.pem").stat().st_mode) == 0o600


def test_a_users_certificate_is_presented(serve, tmp_path):
    certificate, key = make_certificate(tmp_path / "own")
    shake_hands(serve("--certificate", certificate, "--private-key", key), certificate.read_text())


def test_one_file_from_windows_may_hold_both(serve, tmp_path):
    certificate, key = make_certificate(tmp_path / "own")
    both = tmp_path / "both.pem"
    both.write_text(certificate.read_text() + key.read_text(), "utf-8-sig", newline="\r\n")
    server = serve("--certificate", both)
    published = Path(server.ca_certificate).read_text()
    shake_hands(server, published)
    assert "PRIVATE" not in published


def test_wrong_files_are_explained(tmp_path):
    certificate, key = make_certificate(tmp_path / "own")
    _, other_key = make_certificate(tmp_path / "other")
    for flags, cause in [
        (["--certificate", certificate], "no private key"),
        (["--certificate", key], "BEGIN CERTIFICATE"),
        (["--certificate", certificate, "--private-key", other_key], "not the first certificate's"),
        (["--certificate", tmp_path / "missing"], "cannot read"),
        (["--authority", certificate], str(certificate)),
    ]:
        assert cause in hearthbus("serve", "--port", 0, *flags).stderr


def test_a_users_authority_is_left_alone(tmp_path):
    certificate, key = make_certificate(tmp_path / "own")
    own = certificate.rename(tmp_path / "ca.pem").read_text()
    for _ in ("without its key", "with its key"):
        assert "not one that" in hearthbus("serve", "--port", 0, "--authority", tmp_path).stderr
        assert (tmp_path / "ca.pem").read_text() == own
        (tmp_path / "ca-key.pem").write_text(key.read_text())
