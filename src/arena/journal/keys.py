"""Signs journals and receipts with an Ed25519 key that lives outside every project."""

from functools import cached_property
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from arena.core.errors import SetupError
from arena.formats.encoding import decode
from arena.system.files import write_once


class Keys:
    """Holds the user's key and the trusted ones. Public keys and signatures are hexadecimal."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "signing.key"
        # Other machines' public keys, one a line; whatever follows a key is a comment.
        self.trusted_file = folder / "trusted"

    @cached_property
    def public(self) -> str:
        return self._private.public_key().public_bytes_raw().hex()

    def require_sound(self) -> None:
        """Raise if there is a key, and it cannot be read."""
        if self._file.exists():
            self.sign(b"")

    def sign(self, message: bytes) -> str:
        return self._private.sign(message).hex()

    def trusts(self, signer: str) -> bool:
        if signer == self.public:
            return True
        lines = decode(self.trusted_file.read_bytes()) if self.trusted_file.exists() else ""
        return any(line.lower().split()[:1] == [signer] for line in lines.splitlines())

    @cached_property
    def _private(self) -> Ed25519PrivateKey:
        if not self._file.exists():
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            secret = Ed25519PrivateKey.generate().private_bytes_raw().hex()
            write_once(self._file, secret.encode(), 0o600)
        try:
            return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(self._file.read_text()))
        except ValueError:
            raise SetupError(
                f"The signing key {self._file} is empty or damaged",
                "Restore it, or remove it to start a new one that earlier runs will not match",
            ) from None


def is_signed(signer: str, signature: str, message: bytes) -> bool:
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(signer))
        key.verify(bytes.fromhex(signature), message)
    except (InvalidSignature, ValueError, TypeError):
        return False
    return True
