"""Checking a file of tensors. torch writes it as a zip, and reads it without checking its CRCs."""

import zipfile
from pathlib import Path

_MARKED_AS_FOLDER = 0x10


def is_damaged(path: Path) -> bool:
    """A file that torch wrote with no CRCs, as it did before 1.6, passes unchecked."""
    with path.open("rb") as file:
        if file.read(2) != b"PK" and not zipfile.is_zipfile(file):  # damage spares one end
            return False
        try:
            with zipfile.ZipFile(file) as archive:
                members = archive.infolist()
                # No CRC covers this bit, and torch would leave such a tensor's memory unfilled.
                if any(one.external_attr & _MARKED_AS_FOLDER for one in members):
                    return True
                return any(one.CRC for one in members) and archive.testzip() is not None
        except Exception:  # zipfile answers a damaged header with errors of many kinds
            return True
