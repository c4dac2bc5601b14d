"""Room for names of any length, and fonts for those in any script."""

import textwrap
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from aeae.system.warnings import warn


def wrapped(text: str, inches: float, points: float = 8) -> str:
    """The whole text, in lines that are no wider than `inches` at this size of type."""
    tries = (textwrap.fill(text, characters) for characters in range(80, 0, -1))
    return next(lines for lines in tries if inches_wide(lines, points) <= inches)


def inches_wide(text: str, points: float = 8) -> float:
    return max(sum(map(_ems, line)) for line in text.split("\n")) * points / 72


def inches_added(texts: Iterable[str]) -> float:
    """The height that the tallest of these texts needs beyond its first line."""
    return 0.16 * max(text.count("\n") for text in texts)


@cache
def _ems(character: str) -> float:
    """A character that the font lacks comes from another, and is taken to be wide."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    if not font.get_char_index(ord(character)):
        return 1.2
    font.set_size(100, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 2**16 / 100


def add_fallback_fonts(figure: Figure) -> None:
    """Give each text the further fonts that its characters need, from among the machine's."""
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    for text in texts:
        own = _characters(font_manager.findfont(text.get_fontproperties()))
        lacking = {char for char in text.get_text() if char.isprintable()} - own
        families, absent = _families("".join(sorted(lacking)))
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
        if absent:
            warn(
                f"No font on this machine has {absent}, so figures show boxes there. "
                "Install one that does, such as a Noto font, and run this again."
            )


@cache
def _families(characters: str) -> tuple[list[str], str]:
    """Few fonts that have them between them, and the characters that no font has."""
    lacking, families = set(characters), []
    while lacking:
        counts = {file: len(lacking & _characters(file)) for file in _installed()}
        if not any(counts.values()):
            break
        best = max(counts, key=counts.__getitem__)
        font_manager.fontManager.addfont(best)  # Matplotlib's own list may be out of date
        families.append(font_manager.get_font(best).family_name)
        lacking -= _characters(best)
    return families, "".join(sorted(lacking))


@cache
def _installed() -> list[str]:
    """Regular faces before others, whose files have longer names."""
    return sorted(font_manager.findSystemFonts(), key=lambda file: (len(file), file))


@cache
def _characters(file: str) -> frozenset[str]:
    with suppress(RuntimeError, OSError):  # such as a font of coloured pictures
        if (font := font_manager.get_font(file)).scalable:
            return frozenset(map(chr, font.get_charmap()))
    return frozenset()
