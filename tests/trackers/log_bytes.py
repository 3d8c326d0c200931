"""Framing and protocol buffers written byte by byte, for logs that no tool writes on request."""

import json
import struct
import zlib

import google_crc32c

BLOCK = 1 << 15
WANDB_HEADER = b":W&B\xe1\xbe\x00"


def varint(number):
    number &= (1 << 64) - 1
    low, rest = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + varint(rest) if rest else bytes([low])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def event(step, values):
    """An Event of simple values. Like the real writers, it leaves out a step of 0."""
    summary = b"".join(
        field(1, field(1, tag) + b"\x15" + struct.pack("<f", value)) for tag, value in values
    )
    return (
        b"\x09" + struct.pack("<d", 1.7e9) + (field(2, step) if step else b"") + field(5, summary)
    )


def masked(data):
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def event_file(payloads):
    heads = (struct.pack("<Q", len(payload)) for payload in payloads)
    return b"".join(
        head + masked(head) + payload + masked(payload)
        for head, payload in zip(heads, payloads, strict=True)
    )


def items(row, by_path=True):
    return b"".join(
        field(1, field(2 if by_path else 1, key) + field(16, json.dumps(value)))
        for key, value in row.items()
    )


def wandb_file(payloads):
    data = bytearray(WANDB_HEADER)
    for rest in payloads:
        is_first = True
        while is_first or rest:
            if (left := BLOCK - len(data) % BLOCK) < 7:
                data += bytes(left)
                left = BLOCK
            part, rest = rest[: left - 7], rest[left - 7 :]
            kind = bytes([(2 if rest else 1) if is_first else (3 if rest else 4)])
            data += struct.pack("<IH", zlib.crc32(kind + part), len(part)) + kind + part
            is_first = False
    return bytes(data)
