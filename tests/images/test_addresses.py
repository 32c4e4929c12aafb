"""The address check and the reading of URLs, as pure functions. Nothing here opens a socket."""

from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailstencil.models.errors import CannotRun
from mailstencil.models.images.politeness import site_of
from mailstencil.streams.images.addresses import AddressCheck, is_public

INTERNAL = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.100.100.200 127.0.0.1 127.255.0.9 168.63.129.16 169.254.169.254 172.16.0.1
    172.31.255.255 192.0.0.192 192.0.2.1 192.88.99.1 192.168.1.1 198.18.0.1 203.0.113.9 224.0.0.1 240.0.0.1
    255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2001::1 2001:db8::1 2002:a00:1::1
    fc00::1 fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1 ff0e::1
"""


@pytest.mark.parametrize("address", INTERNAL.split())
def test_an_internal_address_is_refused(address):
    assert not AddressCheck().permits("img.example", address, 443)


@pytest.mark.parametrize("address", ["93.184.215.14", "172.32.0.1", "2606:2800:21f::1", "64:ff9b::5db8:d70e"])
def test_a_public_address_is_permitted_on_web_ports_only(address):
    ports = [port for port in (22, 25, 80, 443, 6379) if AddressCheck().permits("img.example", address, port)]
    assert ports == [80, 443]


@given(st.ip_addresses(v=4))
def test_an_ipv4_address_is_judged_alike_inside_ipv6(address):
    for prefix in ("::ffff:0:0", "64:ff9b::"):
        assert is_public(str(IPv6Address(prefix) + int(address))) == is_public(str(address))


def test_the_allow_list_lets_in_what_it_names_and_no_more():
    check = AddressCheck(["Assets.Corp.", "10.1.0.0/16", "192.168.0.7", "[fd00::1]"])
    assert check.permits("assets.corp", "172.16.0.9", 9000)
    assert all(check.permits("img.example", address, 81) for address in ("10.1.2.3", "192.168.0.7", "fd00::1"))
    assert not any(check.permits(host, "172.16.0.9", 80) for host in ("x.assets.corp", "assets.corp.example"))
    assert not any(check.permits("img.example", address, 80) for address in ("10.2.0.1", "192.168.0.8"))


@pytest.mark.parametrize("entry", ["", "http://assets.corp", "assets.corp:8080", "*.corp", "10.0.0.0/40", "10.0.0.256"])
def test_a_bad_entry_is_named(entry):
    with pytest.raises(CannotRun, match="--fetch-allow"):
        AddressCheck([entry])


@pytest.mark.parametrize(
    "url",
    [
        "file:///etc/hosts",
        "ftp://img.example/a.png",
        "inline:00",
        "http:///a.png",
        "http://ann:secret@img.example/a.png",
        "http://img.example:99999/a.png",
        "http://[::1/a.png",
        "http://img example/a.png",
        "http://a..example/a.png",
    ],
)
def test_only_plain_web_urls_have_a_site(url):
    assert site_of(url) is None


def test_spellings_of_one_site_are_one():
    assert site_of("HTTPS://Bücher.Example./a").origin == site_of("https://xn--bcher-kva.example:443/b").origin


@given(st.text())
def test_no_url_raises(rest):
    site = site_of(f"http://{rest}")
    assert site is None or site.host.isascii()
