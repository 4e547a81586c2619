"""TLS towards the servers that the services connect to."""

import ssl

from gatewatch.errors import GatewatchError
from gatewatch.settings.stream import TlsSettings


def client_context(tls: TlsSettings) -> ssl.SSLContext:
    """Always checks the server's certificate and name."""
    try:
        context = ssl.create_default_context(cafile=tls.authority)
        if tls.certificate:
            context.load_cert_chain(tls.certificate, tls.key)
    except OSError as error:
        files = ", ".join(str(file) for file in (tls.authority, tls.certificate, tls.key) if file)
        raise GatewatchError(f"cannot load the TLS files {files}: {error.strerror}") from None
    return context
