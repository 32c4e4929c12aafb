"""Hashes text with the deployment's secret. Text that has not reached k people is stored only in this form."""

from hashlib import blake2b

from blake3 import blake3


class Keys:
    """The hash functions of one secret. Stored state and ids depend on every byte that they return."""

    def __init__(self, secret: str) -> None:
        self._key = blake2b(secret.encode(), digest_size=32, person=b"mailstencil").digest()
        self._keyed = blake2b(key=self._key, digest_size=8)

    def digest(self, text: str) -> bytes:
        """Return the eight-byte keyed hash of a text."""
        return self.begun(text).digest()

    def begun(self, text: str) -> blake2b:
        """Return the hash object behind `digest`, so that the caller can add more text."""
        keyed = self._keyed.copy()
        keyed.update(text.encode("utf-8", "surrogatepass"))
        return keyed

    def name(self, *parts: str) -> str:
        """Hash a sequence of texts to sixteen hex digits. The first text should say what kind of thing is named."""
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
        """Return a value that tells one secret from another without revealing it."""
        return self.name("fingerprint")
