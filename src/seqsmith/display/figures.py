"""A matplotlib figure as the bytes of a file, in whichever installed fonts have its letters."""

import io
import unicodedata
import warnings
from collections.abc import Callable
from contextlib import suppress

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from seqsmith.findings import Notify, warning

_PREFERRED = ("DejaVu Sans", "Noto Sans CJK KR", "Apple SD Gothic Neo", "Malgun Gothic", "NanumGothic", "Noto Sans")


def figure_bytes(
    draw: Callable[[Figure], None],
    inches: tuple[float, float],
    kind: str,
    letters: set[str],
    notify: Notify,
    points: float = 10,
) -> bytes:
    fonts = _fonts_for(letters | {"0"}, notify)
    with rc_context({"font.family": fonts, "font.size": points, "text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, file = Figure(figsize=inches, layout="constrained"), io.BytesIO()
        draw(figure)
        figure.savefig(file, format=kind, dpi=150)
    return file.getvalue()


def _fonts_for(letters: set[str], notify: Notify) -> list[str]:
    manager, families = font_manager.fontManager, list[str]()
    # matplotlib's list is cached, and lacks any font that was installed since.
    for file in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError, NotImplementedError, ValueError):
            manager.addfont(file)
    usable = (
        font
        for font in manager.ttflist
        if font.style == "normal" and "lastresort" not in font.name.lower().replace(" ", "")
    )
    for font in sorted(
        usable, key=lambda font: ([*_PREFERRED, font.name].index(font.name), font.weight != 400, font.name)
    ):
        if not letters:
            break
        with suppress(OSError, RuntimeError):
            has = FT2Font(font.fname).get_char_index
            if found := {letter for letter in letters if has(ord(letter))}:
                families, letters = [*families, font.name], letters - found
    if letters:
        is_korean = any(unicodedata.name(letter, "").startswith(("HANGUL", "CJK")) for letter in letters)
        name, package = ("Noto Sans CJK", "fonts-noto-cjk") if is_korean else ("Noto Sans", "fonts-noto-core")
        message = f"No installed font has {' '.join(sorted(letters)[:8])}, so the picture shows boxes for them."
        notify(
            warning("missing-font", message, f"Install {name} (on Debian, Ubuntu and Colab: apt install {package}).")
        )
    return families
