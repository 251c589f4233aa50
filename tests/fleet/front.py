"""TLS in front of Temporal's development server, which has none of its own."""

import asyncio
import contextlib
import ipaddress
import ssl
import threading
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def certificates(folder):
    """Writes a private authority's certificate, and one that it issued for loopback."""
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("authority", "server")}
    names = {name: x509.Name.from_rfc4514_string(f"CN={name}") for name in keys}
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    now, pem = datetime.now(UTC), serialization.Encoding.PEM
    for name, extension in (("authority", x509.BasicConstraints(True, 0)), ("server", loopback)):
        builder = x509.CertificateBuilder(
            issuer_name=names["authority"],
            subject_name=names[name],
            public_key=keys[name].public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=1),
        )
        signed = builder.add_extension(extension, False).sign(keys["authority"], hashes.SHA256())
        (folder / f"{name}.pem").write_bytes(signed.public_bytes(pem))
    form = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (folder / "server.key").write_bytes(keys["server"].private_bytes(pem, *form))


class Front:
    """`heard` is all that clients sent, decrypted."""

    def __init__(self, folder, port):
        certificates(folder)
        self.authority, self.heard, self._port = str(folder / "authority.pem"), b"", port
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(folder / "server.pem", folder / "server.key")
        self._context.set_alpn_protocols(["h2"])

    def __enter__(self):
        self._ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(),), daemon=True)
        self._thread.start()
        self._ready.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._done.set)
        self._thread.join()

    def has_heard(self, digits):
        """HTTP/2 packs a header's 0, 1 and 2 into their values in five bits each."""
        bits = "".join(f"{byte:08b}" for byte in self.heard)
        return "".join(f"{int(d):05b}" for d in digits) in bits or digits.encode() in self.heard

    async def _serve(self):
        self._loop, self._done = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._relay, "127.0.0.1", 0, ssl=self._context)
        self.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        self._ready.set()
        await self._done.wait()
        server.close()

    async def _relay(self, asking, answering):
        told, telling = await asyncio.open_connection("127.0.0.1", self._port)

        async def copy(reader, writer):
            with contextlib.closing(writer), contextlib.suppress(OSError):
                while data := await reader.read(65536):
                    self.heard += data if reader is asking else b""
                    writer.write(data)

        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.gather(copy(asking, telling), copy(told, answering))
