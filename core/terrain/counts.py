"""How many points a file really holds. A writer that stops early leaves a stale header."""

import os
import struct
from typing import BinaryIO

VARIABLE_CHUNKS = 2**32 - 1
EMPTY_CHUNK_BYTES = 256  # at most


def plain_count(file: BinaryIO, header: bytes) -> int:
    """The records between the header and whatever follows them, or 0 if they do not fill it."""
    first_byte, record_bytes = struct.unpack_from("<I5xH", header, 96)
    ends = [file.seek(0, os.SEEK_END)]
    # Where waveforms and extended records start, in the versions that have them.
    ends += struct.unpack_from("<2Q", header, 227)[: max(header[25] - 2, 0)]
    end = min((at for at in ends if at >= first_byte), default=first_byte)
    count, rest = divmod(end - first_byte, max(record_bytes, 1))
    return 0 if rest else int(count)


def fits_chunks(file: BinaryIO, header: bytes, count: int, table: int) -> bool:
    """Whether a LAZ file's chunks, which are listed at `table`, can hold this many points."""
    first_byte = struct.unpack_from("<I", header, 96)[0]
    if table < first_byte:  # it was written as a stream
        return True
    if not count:
        return bool(table - first_byte <= EMPTY_CHUNK_BYTES)
    file.seek(0)
    _, found, record = file.read(first_byte).partition(b"laszip encoded")
    file.seek(table + 4)
    listed = file.read(4)
    if not found or len(record) < 54 or len(listed) < 4:
        return True
    compressor, size = struct.unpack_from("<38xH10xI", record)
    chunks = int.from_bytes(listed, "little")
    # Some writers end with an empty chunk.
    return compressor < 2 or size in (0, VARIABLE_CHUNKS) or 0 <= chunks * size - count <= size
