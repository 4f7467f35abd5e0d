"""Who may do what, on every transport: named tokens with scopes, and TLS."""

import base64
import hashlib
import hmac
import ipaddress
import os
import re
import ssl
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

from inturn._core.errors import ConfigurationError, Error
from inturn._logs import log

Scope = Literal["enqueue", "work", "read", "operate"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
ANONYMOUS = "anonymous"
TOKENS_VARIABLE = "INTURN_TOKENS"

_NAME = re.compile(r"[\w.@-]{1,64}")
_SECRET = re.compile(r"[!-~]{16,}")
_QUOTES = "\"'`\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb"
_FORM = "Write NAME SCOPES TOKEN, as in: billing enqueue,read <output of `openssl rand -hex 24`>"


class Unauthenticated(Error):
    """The request has no token, or one that this server does not know."""


class Forbidden(Error):
    """The request is not allowed, whoever makes it or with this token."""


class Token(NamedTuple):
    name: str
    scopes: frozenset[str]
    # The secret is kept as a digest, so that every comparison has the same length.
    digest: bytes
    # A secret that was written in quotes is also accepted with them, as a client may send those.
    digest_as_written: bytes

    def matches(self, digest: bytes) -> bool:
        return any(hmac.compare_digest(digest, d) for d in (self.digest, self.digest_as_written))


class Access:
    """The server's tokens. Without any, everybody may do everything."""

    def __init__(self, tokens: Iterable[Token] = ()) -> None:
        self._tokens = tuple(tokens)

    @classmethod
    def load(cls, file: Path | None = None) -> Self:
        """Read the tokens in `file`, or else those in the environment. There may be none."""
        if file is None:
            text = os.environ.get(TOKENS_VARIABLE)
            return cls() if text is None else cls.parse(text, f"${TOKENS_VARIABLE}")
        try:
            return cls.parse(file.read_text("utf-8"), str(file))
        except OSError as error:
            raise ConfigurationError(f"Cannot read tokens from {file}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise ConfigurationError(f"{file} is not UTF-8. Save it as UTF-8.") from None

    @classmethod
    def parse(cls, text: str, source: str = "The token list") -> Self:
        """Read entries of `NAME SCOPE,SCOPE TOKEN`, each ended by a line break or a semicolon."""
        tokens: dict[bytes, Token] = {}
        # Files that were joined may have a byte-order mark at the start of any line.
        for number, line in enumerate(text.replace("\ufeff", "").splitlines(), 1):
            for entry in re.sub(r"(^|\s)#.*", "", line).split(";"):
                if not entry.replace(",", "").strip().strip(_QUOTES):
                    continue
                token = _parse_entry(entry, f"{source}, line {number}")
                if tokens.setdefault(token.digest, token) is not token:
                    raise ConfigurationError(f"{source}, line {number}: this token is given twice.")
        if not tokens:  # A secret that failed to arrive must not leave the server open.
            raise ConfigurationError(f"{source} holds no token. {_FORM}")
        return cls(tokens.values())

    @property
    def required(self) -> bool:
        return bool(self._tokens)

    def authorize(self, authorization_header: str | None, scope: Scope) -> str:
        """The name of the header's token, if it has the scope."""
        if not self._tokens:
            return ANONYMOUS
        secret, kind = _credentials(authorization_header or "")
        digest = _digest(secret.strip())
        matches = [token for token in self._tokens if token.matches(digest)]
        if not matches:
            raise Unauthenticated(f"This server does not know the {kind}.")
        if scope not in matches[0].scopes:
            raise Forbidden(f"The token {matches[0].name!r} lacks the scope {scope!r}.")
        return matches[0].name


@dataclass(frozen=True)
class TlsFiles:
    """The paths of a PEM certificate chain and of its private key."""

    cert: Path
    key: Path

    def check(self) -> None:
        self.context()

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self.cert, self.key, password="")
        except OSError as error:
            raise ConfigurationError(
                f"Cannot use the certificate {self.cert} with the key {self.key}: "
                f"{error.strerror}. Both must be PEM files, and the key must have no password."
            ) from None
        return context


def is_loopback(host: str) -> bool:
    """Whether the name or address means this machine, whatever DNS says."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower().rstrip(".") == "localhost"


def _credentials(header: str) -> tuple[str, str]:
    """The secret in an Authorization header, and what to call it."""
    scheme, _, text = header.strip().partition(" ")
    if scheme.lower() == "bearer":
        return text, "bearer token"
    if scheme.lower() != "basic":
        raise Unauthenticated(
            "This server needs a token. Send `Authorization: Bearer TOKEN`, "
            "or the token as the password of HTTP Basic."
        )
    try:  # Some of Camunda's clients can send no fixed bearer token. The user's name plays no part.
        _, password = base64.b64decode(text.strip(), validate=True).split(b":", 1)
    except ValueError:
        raise Unauthenticated("HTTP Basic needs NAME:TOKEN, encoded in base64.") from None
    return password.decode(errors="replace"), "token that was sent as the password"


def _parse_entry(entry: str, place: str) -> Token:
    # No message quotes the entry: with its fields in the wrong order, any may be the secret.
    written = entry.replace(",", " ").split()
    fields = [field.strip(_QUOTES) for field in written]
    if len(fields) < 3 or not _NAME.fullmatch(fields[0]):
        raise ConfigurationError(f"{place}: this is not a token entry. {_FORM}")
    name, *scopes, secret = fields
    granted = frozenset(scope.lower() for scope in scopes)
    if not granted.issubset(SCOPES):
        raise ConfigurationError(f"{place}: the scopes must be among {', '.join(SCOPES)}. {_FORM}")
    if _SECRET.fullmatch(secret):
        return Token(name, granted, _digest(secret), _digest(written[-1]))
    if _SECRET.fullmatch(written[-1]):  # It is long enough only if its quotes are part of it.
        log.warning("%s: the token is short, so clients must send its quotes too.", place)
        return Token(name, granted, _digest(written[-1]), _digest(written[-1]))
    raise ConfigurationError(f"{place}: a token needs 16 or more ASCII characters. {_FORM}")


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()
