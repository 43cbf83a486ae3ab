"""Opening a user's file, whatever is wrong with it."""

import hashlib
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from bs4.dammit import EncodingDetector, UnicodeDammit
from xopen import xopen

from latentome.errors import InputError
from latentome.store.folders import files_in

# Far above real use: 60,000 genes x 20,000 patients is about 8 GB of text and 1.2 billion values.
MAX_BYTES = 16 * 2**30
MAX_DENSE_VALUES = 2_000_000_000
MAX_STORED_COUNTS = 20_000_000_000
MAX_AXIS = 100_000_000

_COMPRESSED = (".gz", ".bz2", ".xz")
_BYTES_AT_ONCE = 2**20
_BYTES_HELD_ON_TRUST = 2**28
_BYTES_PER_BYTE_COUNTED = 16
# What the layers that check a file's bytes raise: compression, archives and HDF5.
_DAMAGE = (OSError, EOFError, zipfile.BadZipFile, tarfile.TarError)
# What a parser raises on content that it does not expect, which may be its own limit and no fault of the file.
_REJECTIONS = (ValueError, LookupError, NotImplementedError, AssertionError, RecursionError)


@contextmanager
def reading(
    path: Path, expected: str, *, damage: tuple[type[Exception], ...] = (), cure: str = "Save it again."
) -> Iterator[None]:
    """Turn a library's complaint about a file into one line. Keep our own logic outside, or its faults get the same.

    `damage` adds errors by which the library says that the bytes are broken. A rejection is passed on with `cure`,
    and with no verdict on the file. Any other error is a fault of a program, and stays one.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.is_file() and path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Export or download it again.")
    damage = (*_DAMAGE, *damage)
    try:
        yield
    except (InputError, MemoryError, ImportError):
        raise
    except (PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from error
    except damage as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise InputError(
            f"Cannot read {path} as {expected} ({_in_brief(error)}). It may be cut short or of another type."
        ) from error
    except _REJECTIONS as error:
        raise InputError(
            f"The library that reads {expected} did not accept {path} ({_in_brief(error)}). {cure}"
        ) from error


def chunks_of(path: Path) -> Iterator[bytes]:
    """The file's content, unpacked."""
    # Each kind of compression has an error class of its own, and nothing else can fail here.
    with reading(path, "a compressed file", damage=(Exception,)), xopen(path, "rb", threads=0) as file:
        while chunk := file.read(_BYTES_AT_ONCE):
            yield chunk


def read_bytes(path: Path) -> bytes:
    """Unpacked. A small file can unpack to any size, so one that grows large is measured before more is held."""
    chunks = []
    size = 0
    is_measured = False
    for chunk in chunks_of(path):
        chunks.append(chunk)
        size += len(chunk)
        if size > _BYTES_HELD_ON_TRUST and not is_measured:
            require_modest_content(path, is_text=False)
            is_measured = True
    return b"".join(chunks)


def read_lines(path: Path) -> Iterator[str]:
    """One at a time, unpacked, and with \\n for every kind of line end."""
    _, marked = EncodingDetector.strip_byte_order_mark(next(chunks_of(path), b""))
    with (
        reading(path, "text", damage=(Exception,)),
        xopen(path, "rt", threads=0, encoding=marked or "utf-8", errors="surrogateescape") as file,
    ):
        for line in file:
            if not line.isascii():
                raw = line.encode(errors="surrogateescape")
                line = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
            yield line


def require_within(path: Path, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"{path} holds more than {limit:,} {unit}, which is the most that Latentome reads. Split it.")


def suffix_of(path: Path) -> str:
    """In lower case, and looking through compression: '.tsv' for 'X.TSV.gz'."""
    return Path(unpacked_name(path)).suffix.lower()


def unpacked_name(path: Path) -> str:
    """'X.tsv' for 'X.tsv.gz'."""
    return path.stem if path.suffix.lower() in _COMPRESSED else path.name


def without_archives(paths: list[Path]) -> list[Path]:
    """A file that was unpacked beside its archive counts once."""
    return list({path.with_name(unpacked_name(path)): path for path in paths}.values())


def checksum(path: Path) -> str:
    """SHA-256 of a file, or of the names and checksums of a folder's files."""
    if path.is_dir():
        listing = "".join(f"{checksum(path / name)}  {name}\n" for name in files_in(path))
        return hashlib.sha256(listing.encode(errors="replace")).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_modest_content(path: Path, *, is_text: bool) -> None:
    n_bytes = n_lines = n_values = 0
    for chunk in chunks_of(path):
        n_bytes += len(chunk)
        require_within(path, n_bytes, MAX_BYTES, "bytes")
        if is_text:
            # Counting every character would take several times as long as unpacking.
            sample = np.frombuffer(chunk, np.uint8)[: len(chunk) // _BYTES_PER_BYTE_COUNTED]
            lines, *separators = (int(np.count_nonzero(sample == mark)) for mark in b"\n\t,; ")
            n_lines += lines * _BYTES_PER_BYTE_COUNTED
            n_values += max(separators) * _BYTES_PER_BYTE_COUNTED
            require_within(path, n_lines, MAX_AXIS, "lines")
            require_within(path, n_lines + n_values, MAX_DENSE_VALUES, "values")


def _in_brief(error: Exception) -> str:
    return " ".join(str(error).split())[:200] or type(error).__name__
