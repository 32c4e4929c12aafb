"""Keyed hashes: all that state may hold of text that has not reached k people."""

from hashlib import blake2b

from blake3 import blake3


class Keys:
    """The hashes of one secret. State and ids depend on every byte of what these return."""

    def __init__(self, secret: str) -> None:
        self._key = blake2b(secret.encode(), digest_size=32, person=b"mailstencil").digest()
        self._keyed = blake2b(key=self._key, digest_size=8)

    def digest(self, text: str) -> bytes:
        """Eight bytes for a text."""
        return self.begun(text).digest()

    def begun(self, text: str) -> blake2b:
        """The hash behind `digest`, open for more text."""
        keyed = self._keyed.copy()
        keyed.update(text.encode("utf-8", "surrogatepass"))
        return keyed

    def name(self, *parts: str) -> str:
        """Sixteen hex digits for a sequence of texts. Let the first say what kind of thing is named."""
        return self.digest("\0".join(parts)).hex()

    def domain(self, domain: str) -> str:
        """The key of a sender domain. It picks the partition, and opens the ids of the domain's templates."""
        return self.name("domain", domain)

    def mail(self, recipient: str, content: bytes) -> str:
        """The id of one delivery. BLAKE3, because it is several times quicker on a whole mail."""
        keyed = blake3(self.digest(recipient), key=self._key)
        keyed.update(content)
        return keyed.hexdigest(16)

    def fingerprint(self) -> str:
        """Tells one secret from another without showing it."""
        return self.name("fingerprint")
