"""Opens a connection to an IMAP server, and says in plain words why that failed."""

import os
import ssl

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, LoginError

from ...models.errors import CannotRun
from .imap_url import ImapUrl

TIMEOUT_SECONDS = 60  # of silence from the server
LOST = (OSError, IMAPClientAbortError)  # the connection is gone, and another may work


def connect(url: ImapUrl, authorities: str | None) -> IMAPClient:
    """A client that is logged in. Raises one of LOST, or CannotRun where trying again would not help."""
    password, token = os.environ.get("MAILSTENCIL_IMAP_PASSWORD"), os.environ.get("MAILSTENCIL_IMAP_TOKEN")
    if not (password or token):
        raise CannotRun("to read IMAP, set MAILSTENCIL_IMAP_PASSWORD, or MAILSTENCIL_IMAP_TOKEN for OAuth")
    try:
        context = ssl.create_default_context(cafile=authorities)
    except OSError:
        raise CannotRun(f"cannot use --imap-ca {authorities}: it is no file of certificates in PEM") from None
    try:
        client = IMAPClient(url.host, url.port, ssl_context=context, timeout=TIMEOUT_SECONDS)
    except ssl.SSLCertVerificationError as error:
        advice = "--imap-ca names an authority of your own"
        raise CannotRun(f"the certificate of {url.host} is not trusted ({error.verify_message}); {advice}") from None
    client.normalise_times = False
    try:
        if token and client.has_capability("AUTH=XOAUTH2"):
            client.oauth2_login(url.user, token)
        elif token:
            client.oauthbearer_login(url.user, token)
        elif client.has_capability("AUTH=PLAIN"):  # LOGIN takes only ASCII
            client.plain_login(url.user, password)
        else:
            client.login(url.user, password)
    except (LoginError, UnicodeError) as error:
        client.shutdown()
        # The library raises LoginError for a lost connection too. UNAVAILABLE is RFC 5530's temporary failure.
        if isinstance(error.__context__, LOST) or "[UNAVAILABLE]" in str(error):
            raise ConnectionError("it takes no logins at the moment") from None
        raise CannotRun(f"{url.host} refused the {'token' if token else 'password'} of {url.user}") from None
    return client
