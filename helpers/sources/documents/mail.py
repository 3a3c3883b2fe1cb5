"""Email, in the internet's format and in Outlook's."""

import mimetypes
from collections.abc import Iterator
from datetime import datetime
from email import message_from_bytes, policy
from email.utils import getaddresses
from pathlib import PurePath
from typing import Any

from w3lib.encoding import resolve_encoding

from .extract import Extract, Part
from .plain import as_text
from .web import read_html

_HEADERS = ("From", "To", "Cc", "Date", "Subject")


def read_eml(data: bytes) -> Extract:
    message: Any = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    headers = {name: str(message[name]) for name in _HEADERS if message[name]}
    if not headers:
        raise ValueError("corrupt: it has no email headers")
    bodies, parts = [], []
    for leaf in _leaves(message):
        kind, name = leaf.get_content_type(), leaf.get_filename()
        content = leaf.get_payload(0).as_bytes() if leaf.is_multipart() else leaf.get_payload(decode=True) or b""
        label = leaf.get_content_charset("us-ascii")  # mailers write this by default, so it declares nothing
        charset = None if label == "us-ascii" else resolve_encoding(label)
        is_logo = kind.startswith("image/") and leaf["Content-ID"] and not leaf.is_attachment()
        if kind in ("text/plain", "text/html") and not name and not leaf.is_attachment():
            bodies.append(read_html(content, charset) if kind == "text/html" else Extract(as_text(content, charset)))
        elif not is_logo:
            name = name or "attachment"
            suffix = "" if PurePath(name).suffix[1:].isalnum() else mimetypes.guess_extension(kind) or ""
            if kind in ("text/plain", "text/csv", "text/html") and charset:  # its reader cannot see the header
                content = as_text(content, charset).encode("utf-8-sig")
            parts.append(Part(name + suffix, content))
    return _letter(headers, message["Date"].datetime if message["Date"] else None, bodies, parts)


def read_msg(data: bytes) -> Extract:
    from oxmsg import Message

    if not data.startswith(b"\xd0\xcf\x11\xe0"):  # oxmsg would take other bytes for a file's name
        raise ValueError("corrupt: not an Outlook message")
    message = Message.load(data)
    recipients = ", ".join(f'"{person.name}" <{person.email_address}>' for person in message.recipients)
    sent = message.sent_date
    headers = {"From": message.sender, "To": recipients, "Date": sent and sent.isoformat(), "Subject": message.subject}
    body = read_html(message.html_body.encode(), "utf-8") if message.html_body else Extract(message.body or "")
    parts = [Part(file.file_name or "attachment", file.file_bytes) for file in message.attachments if file.file_bytes]
    extract = _letter({name: str(value) for name, value in headers.items() if value}, sent, [body], parts)
    if len(parts) < len(message.attachments):
        extract.problems.append("an attached Outlook item or link was not read; save it as a file of its own")
    if not body.text:
        extract.problems.append("it has no plain or HTML body; if Outlook shows one, save the message as .eml")
    return extract


def _letter(headers: dict[str, str], sent: datetime | None, bodies: list[Extract], parts: list[Part]) -> Extract:
    people = getaddresses([headers[name] for name in ("From", "To") if name in headers])
    top = "\n".join(f"{name}: {value}" for name, value in headers.items())
    return Extract(
        "\n\n".join([top, *(body.text for body in bodies)]),
        title=headers.get("Subject", ""),
        date=sent.date().isoformat() if sent else "",
        parties=[name or address for name, address in people],
        parts=parts,
        problems=[problem for body in bodies for problem in body.problems],
    )


def _leaves(message: Any) -> Iterator[Any]:
    if message.get_content_maintype() != "multipart" or not message.is_multipart():
        yield message
        return
    parts = list(message.iter_parts())
    if message.get_content_subtype() == "alternative":  # the last is the richest, and keeps its tables
        parts = [part for part in parts if part.is_multipart() or part.get_content_subtype() in ("plain", "html")][-1:]
    for part in parts:
        yield from _leaves(part)
