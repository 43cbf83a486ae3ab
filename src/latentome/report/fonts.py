"""The fonts of the figures."""

import atexit
import functools
import shutil
import tempfile

from fontTools import subset
from matplotlib import font_manager

_LATIN = "DejaVu Sans Latin"
_LATIN_LETTERS = [*range(0x20, 0x100), *map(ord, "\N{MINUS SIGN}\N{HORIZONTAL ELLIPSIS}")]
_WIDE = ("Noto Sans CJK JP", "Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "Arial Unicode MS")


def families() -> list[str]:
    """A letter is taken from the first that has it."""
    installed = set(font_manager.get_font_names())
    return [*(font for font in (_LATIN, "DejaVu Sans", *_WIDE) if font in installed), "sans-serif"]


@functools.cache
def prepare_for_many_pdfs() -> None:
    """Each PDF cuts its letters out of the font, which is far quicker from a small part of it."""
    folder = tempfile.mkdtemp(prefix="latentome-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = f"{folder}/latin.ttf"
    options = subset.Options(drop_tables=["FFTM", "GDEF", "GPOS", "GSUB", "MATH"], legacy_kern=True, glyph_names=True)
    with subset.load_font(font_manager.findfont("DejaVu Sans"), options) as font:
        subsetter = subset.Subsetter(options)
        subsetter.populate(unicodes=_LATIN_LETTERS)
        subsetter.subset(font)
        font.save(path)
    font_manager.fontManager.ttflist.append(
        font_manager.FontEntry(fname=path, name=_LATIN, size="scalable", weight=400)
    )
