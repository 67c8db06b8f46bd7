"""Checksums that detect a stored file that was truncated or edited."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def text_checksum(content: bytes) -> str:
    """The same whichever line ends the text has, since git on Windows converts them."""
    return checksum(content.replace(b"\r\n", b"\n"))


def sealed(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A JSON object with one more field, `checksum`, which covers the values of the others."""
    canonical = json.dumps(json.loads(json.dumps(fields)), sort_keys=True)
    return {**fields, "checksum": checksum(canonical.encode())}


def unsealed(text: str | bytes, latest: int) -> dict[str, Any]:
    """The JSON object that `sealed` was given. One of format 1 has no checksum.

    Raises:
        ValueError: if the text is not JSON, or is not what was sealed.
    """
    fields = json.loads(text)
    if not isinstance(fields, dict) or type(fields.get("format")) is not int:
        raise ValueError("it names no format")
    found = fields.pop("checksum", None)
    # A format after `latest` may have other checksums, and is the caller's to refuse.
    expected = 2 <= fields["format"] <= latest or (found and fields["format"] < 2)
    if expected and found != sealed(fields)["checksum"]:
        raise ValueError("its content does not match its checksum")
    return fields
