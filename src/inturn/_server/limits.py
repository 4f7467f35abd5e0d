"""What the listeners accept from clients. The docs on HTTP, Zeebe and monitoring state each limit.

Other modules read the times as attributes of this one, so that a test's server can shorten them.
"""

KIB = 1024
MIB = 1024 * KIB

# Connections. One with TLS needs about three times the memory of a plain one.
CONNECTIONS = 5_000
TLS_CONNECTIONS = 2_000
METRICS_CONNECTIONS = 64
IDLE_S = 75.0  # This is longer than load balancers keep an idle connection.
UNREAD_S = 30.0  # A client must read some of its answer within this time.
UNREAD_BYTES = 64 * MIB  # This is for the answers to all clients that have stopped reading.
LINGER_S = 2.0  # A refused client has this long to read the refusal.

# The head of an HTTP request is its request line and its header fields.
HEAD_BYTES = 64 * KIB
HEAD_FIELDS = 200
HEAD_S = 10.0  # The same time is allowed for a TLS handshake.

# HTTP bodies and gRPC messages.
BODY_BYTES = 16 * MIB
BODY_S = 60.0
SHARED_BYTES = 16 * MIB  # This is for all bodies together, besides one that may exceed it.
STALL_S = 2.0  # A body that stops for this long gives way to those that wait for its memory.

# A stream or a poll keeps the names of the payload keys that it fetches for as long as it is open.
FREE_FETCH_NAMES = 100  # A call with no more is never refused. The connections bound their number.
SHARED_FETCH_NAMES = 500_000  # This is for all other calls together.

STREAM_TYPES = 100  # One stream or poll takes at most this many job types.


def default_connections(*, tls: bool) -> int:
    return TLS_CONNECTIONS if tls else CONNECTIONS


def size_text(size: int) -> str:
    return f"{size // MIB} MiB" if size >= MIB else f"{size // KIB} KiB"
