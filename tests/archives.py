"""Model files taken apart and put together as docs/model-files.md describes them."""

import hashlib
import json
import struct


def unpack(content):
    """The header, and the bytes of the arrays."""
    end = 24 + struct.unpack_from("<Q", content, 16)[0]
    return json.loads(content[24:end]), content[end + -end % 64 : -32]


def pack(header, arrays, version=1):
    """A file with a fresh checksum."""
    text = json.dumps(header).encode()
    text += b" " * (-(24 + len(text)) % 64)
    content = b"STAGEREC" + struct.pack("<QQ", version, len(text)) + text + arrays
    return content + hashlib.sha256(content).digest()
