"""Make a cluster's certificate authority, and the one certificate that its servers share."""

import ipaddress
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

LIFETIME = timedelta(days=3650)


def issue(server_name: str, hosts: Sequence[str]) -> tuple[bytes, bytes, bytes]:
    """Return the authority's certificate, the servers' certificate and the servers' key, as PEM.

    The authority's key is thrown away, so trusting it vouches for these names and no others.
    """
    authority_key, server_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    issuer, now = f"{server_name} authority", datetime.now(UTC)

    def sign(subject: str, key: ec.EllipticCurvePrivateKey, *more: x509.ExtensionType) -> bytes:
        is_authority = key is authority_key
        usage = x509.KeyUsage(True, False, False, False, False, is_authority, False, False, False)
        builder = (
            x509.CertificateBuilder()
            .subject_name(x509.Name.from_rfc4514_string(f"CN={subject}"))
            .issuer_name(x509.Name.from_rfc4514_string(f"CN={issuer}"))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + LIFETIME)
            .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
            .add_extension(usage, critical=True)
        )
        for extension in (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), *more):
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(authority_key, hashes.SHA256()).public_bytes(Encoding.PEM)

    certificate = sign(
        server_name,
        server_key,
        x509.SubjectAlternativeName(map(_general_name, dict.fromkeys([server_name, *hosts]))),
        x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key()),
    )
    key = server_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return sign(issuer, authority_key), certificate, key


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
