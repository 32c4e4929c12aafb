"""Which addresses the fetcher may connect to. Pure: nothing here touches the network."""

import re
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from ...models.errors import CannotRun

Address = IPv4Address | IPv6Address
WEB_PORTS = (80, 443, 8080, 8443)  # so that a sender cannot aim us at other services
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# What `is_global` lets through in some Python releases: protocol assignments, 6to4 and its relays, documentation.
# The lone address is the one at which Azure's platform serves each machine.
_SPECIAL = [
    ip_network(network)
    for network in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16", "3fff::/20")
]
_HOST_NAME = re.compile(r"(?:[a-z0-9_-]+\.)*[a-z0-9_-]*[a-z_][a-z0-9_-]*")


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if any."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return IPv4Address(int(address) & 0xFFFF_FFFF)
    return address


def is_public(address: str) -> bool:
    found = _unwrapped(ip_address(address))
    if isinstance(found, IPv6Address) and found not in _GLOBAL_UNICAST:
        return False
    return found.is_global and not found.is_multicast and not any(found in network for network in _SPECIAL)


class AddressCheck:
    """Public addresses on web ports, and on any port the host names, addresses and networks of an allow-list."""

    def __init__(self, allowed: Iterable[str] = ()) -> None:
        self._names: set[str] = set()
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in allowed:
            try:
                self._networks.append(ip_network(entry.strip("[]"), strict=False))
            except ValueError:
                name = entry.lower().removesuffix(".")
                if not _HOST_NAME.fullmatch(name):
                    raise CannotRun(
                        f"--fetch-allow {entry}: give a host name, an address or a network such as 10.1.0.0/16, "
                        "without a scheme or port"
                    ) from None
                self._names.add(name)

    def permits(self, host: str, address: str, port: int) -> bool:
        """Whether to connect to `address`, which `host` resolved to."""
        found = _unwrapped(ip_address(address))
        if host in self._names or any(found in network for network in self._networks):
            return True
        return port in WEB_PORTS and is_public(address)
