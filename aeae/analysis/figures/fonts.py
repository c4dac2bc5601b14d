"""Fonts for names in any script, from among those that the machine has."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from aeae.system.warnings import warn


def cover(figure: Figure) -> None:
    """Give each text the further fonts that its characters need."""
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
