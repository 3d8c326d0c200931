"""Protocol buffers, read through the few fields that a reader names.

Protobuf merges messages that are joined end to end. So a schema whose leaves are repeated and
whose submessages are not reads a thousand joined records as a few flat columns, in one call.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeAlias

from hermes_nb.errors import Unreadable

# {name: (number, type)}. A type is a scalar's name or nested fields; in a list, it is repeated.
Fields: TypeAlias = Mapping[str, tuple[int, Any]]


class Schema:
    """A message type, built on first use. Fields that it does not name are passed over."""

    def __init__(self, **fields: tuple[int, Any]) -> None:
        self._fields = fields

    def parse(self, data: bytes) -> Any:
        message_class, decode_error = self._runtime
        try:
            return message_class.FromString(data)
        except decode_error:
            raise Unreadable("a record is not the protocol buffer that its tool writes") from None

    @cached_property
    def _runtime(self) -> tuple[Any, type[Exception]]:
        from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

        file = descriptor_pb2.FileDescriptorProto(name="schema.proto", syntax="proto2")
        _describe(file.message_type.add(name="Root"), ".Root", self._fields)
        pool = descriptor_pool.DescriptorPool()
        pool.AddSerializedFile(file.SerializeToString())
        root = pool.FindMessageTypeByName("Root")
        return message_factory.GetMessageClass(root), message.DecodeError


def _describe(message: Any, path: str, fields: Fields) -> None:
    for name, (number, kind) in fields.items():
        field = message.field.add(name=name, number=number, label="LABEL_OPTIONAL")
        if isinstance(kind, list):
            field.label, kind = field.LABEL_REPEATED, kind[0]
        if isinstance(kind, str):
            field.type = getattr(field, f"TYPE_{kind.upper()}")
        else:
            field.type, field.type_name = field.TYPE_MESSAGE, f"{path}.Of_{name}"
            _describe(message.nested_type.add(name=f"Of_{name}"), field.type_name, kind)


def text(data: bytes) -> str:
    """A string field, read as bytes so that one bad character does not cost the record."""
    return data.decode(errors="replace")
