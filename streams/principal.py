"""The name under which Kafka knows a client, for ACLs."""

import re
from pathlib import Path

from asn1crypto import pem, x509

from ..models.errors import CannotRun
from ..schemas.kafka import KafkaSettings

# The attributes that RFC 2253 has keywords for. Java writes any other as its number and its bytes.
KEYWORDS = {
    "2.5.4.3": "CN",
    "2.5.4.6": "C",
    "2.5.4.7": "L",
    "2.5.4.8": "ST",
    "2.5.4.9": "STREET",
    "2.5.4.10": "O",
    "2.5.4.11": "OU",
    "0.9.2342.19200300.100.1.1": "UID",
    "0.9.2342.19200300.100.1.25": "DC",
}


def principal_of(kafka: KafkaSettings) -> str:
    """The SASL name, else the subject of the client's certificate, as a broker without mapping rules takes them."""
    if kafka.sasl_username or not kafka.tls_cert:
        return f"User:{kafka.sasl_username or 'mailstencil'}"
    try:
        blocks = pem.unarmor(Path(kafka.tls_cert).read_bytes(), multiple=True)
        subject = x509.Certificate.load(next(der for kind, _, der in blocks if kind == "CERTIFICATE")).subject
    except (ValueError, StopIteration):
        raise CannotRun(f"cannot use --tls-cert {kafka.tls_cert}: it holds no certificate in PEM") from None
    return "User:" + ",".join("+".join(map(_attribute, names)) for names in reversed(list(subject.chosen)))


def _attribute(attribute: x509.NameTypeAndValue) -> str:
    number, value = attribute["type"].dotted, attribute["value"]
    if number not in KEYWORDS:
        return f"{number}=#{value.dump().hex()}"
    return KEYWORDS[number] + "=" + re.sub(r'[,=+<>#;"\\]|^ | $', r"\\\g<0>", value.native)
