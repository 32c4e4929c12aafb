"""The fetcher, against servers that these tests start on loopback."""

import ssl
import subprocess
import time
from email.utils import formatdate

import pytest

from mailstencil.models.images.politeness import ROBOTS_BYTES
from mailstencil.models.images.tasks import Call
from mailstencil.streams.images.addresses import AddressCheck
from mailstencil.streams.images.fetcher import Fetcher
from tests.images.support import Web, endless
from tests.support import program

CAP = 100_000


def call(url, method="GET", allow=("127.0.0.1",), seconds=60, robots=False):
    return Fetcher(AddressCheck(allow), CAP, seconds).call(Call("name", method, url, url, robots))


def test_it_gets_a_picture_and_sends_nothing_but_its_name(web):
    web.pages["/gr%C3%BCn%20a.png?w=1%2C2"] = b"x" * CAP
    assert call(f"{web.url}/grün a.png?w=1%2C2#top").body == b"x" * CAP
    assert set(web.headers[0]) == {"Host", "User-Agent", "Accept", "Accept-Encoding", "Connection"}
    assert web.headers[0]["User-Agent"].startswith("mailstencil/")


def test_head_gives_the_length(web):
    web.pages["/a"] = b"x" * 43
    reply = call(f"{web.url}/a", "HEAD")
    assert (reply.failure, reply.length, reply.body) == (None, 43, b"")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
def test_without_the_allow_list_it_does_not_even_connect(web, host):
    assert call(f"http://{host}:{web.server_port}/a", allow=()).failure == "forbidden"
    assert web.connections == 0


def test_a_redirect_is_handed_back_not_followed(web):
    web.pages["/old/a"] = (302, {"Location": "../new/a"})
    assert call(f"{web.url}/old/a").location == f"{web.url}/new/a"
    assert web.requests == [("GET", "/old/a")]


def test_retry_after_is_seconds_or_a_date(web):
    web.pages["/a"] = (429, {"Retry-After": 120})
    web.pages["/b"] = (503, {"Retry-After": formatdate(time.time() + 7200, usegmt=True)})
    web.pages["/c"] = (503, {"Retry-After": "soon"})
    waits = [call(f"{web.url}/{path}").retry_after for path in "abc"]
    assert waits == [120_000, pytest.approx(7_200_000, abs=300_000), 0]


@pytest.mark.parametrize(
    ("page", "seconds", "failure"),
    [
        (b"x" * (CAP + 1), 60, "huge"),
        (endless(b"x" * 8192), 60, "huge"),
        (endless(b"x", 0.05), 1.5, "slow"),
        (endless(b"x", 0.05, head=b"HTTP/1.0 200 OK\r\nServer: "), 0.3, "slow"),
        (endless(b"", 0.05, head=b""), 0.3, "unreachable"),
        (lambda handler: handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 900\r\n\r\nabc"), 60, "unreachable"),
        (lambda handler: handler.wfile.write(b"\x00\xff not HTTP\r\n"), 60, "unreachable"),
    ],
    ids=["declared huge", "endless", "dripping body", "dripping header", "silent", "cut short", "not HTTP"],
)
def test_a_bad_answer_is_a_failure(web, page, seconds, failure):
    web.pages["/a"] = page
    assert call(f"{web.url}/a", seconds=seconds).failure == failure


def test_an_endless_robots_txt_is_cut_and_used(web):
    web.pages["/robots.txt"] = endless(b"# padding\n" * 1000)
    reply = call(f"{web.url}/robots.txt", robots=True)
    assert (reply.failure, len(reply.body)) == (None, ROBOTS_BYTES + 1)


def test_https_needs_a_trusted_certificate(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Web(tls=tls) as web:
        web.pages |= {"/a": b"picture", "/slow": endless(b"x", 0.05)}
        assert call(f"{web.url}/a").failure == "unreachable"
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert call(f"{web.url}/a").body == b"picture"
        assert call(f"{web.url}/slow", seconds=1.5).failure == "slow"
