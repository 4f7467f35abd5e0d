"""The message classes of `jobs.proto`, built at import from its descriptor set, `jobs.binpb`.

Generated Python code refuses to load on a release of protobuf older than its compiler, whereas a
descriptor set loads on any. `scripts/compile_proto.py` writes it.
"""

from importlib import resources
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, message_factory

Message = Any  # The fields of a message are known only at run time.

SERVICE = "gateway_protocol.Gateway"


class Method(NamedTuple):
    request: Any
    response: Any
    streams: bool


def _short_name(full_name: str) -> str:
    return full_name.rpartition(".")[2]


_compiled = (resources.files(__package__) / "jobs.binpb").read_bytes()
[_file] = descriptor_pb2.FileDescriptorSet.FromString(_compiled).file

CLASSES: dict[str, Any] = {
    _short_name(name): message for name, message in message_factory.GetMessages([_file]).items()
}
METHODS = {
    method.name: Method(
        CLASSES[_short_name(method.input_type)],
        CLASSES[_short_name(method.output_type)],
        method.server_streaming,
    )
    for method in _file.service[0].method
}
