"""Names and numbers as a reader should see them."""

import math
import unicodedata

JOINERS = "\u200c\u200d"  # part of words in Persian and in Indic scripts


def visible(text: str, most: int | None = None) -> str:
    """Without the characters that reorder or break a page, and with the middle cut to fit."""
    if most and len(text) > most:
        text = text[: most - most // 3 - 1] + "…" + text[-(most // 3) :]
    return "".join(
        "\ufffd" if unicodedata.category(c)[0] == "C" and c not in JOINERS else c for c in text
    )


def figure(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "-"
    text = f"{value:.{digits}g}"
    return f"{float(text):.0f}" if "e+" in text and abs(value) < 1e7 else text


def fixed(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def digits_for(mean: float | None, sd: float | None) -> int:
    """A narrow posterior far from zero needs more digits to show its width."""
    if not mean or not sd:
        return 4
    return min(max(math.ceil(math.log10(abs(mean)) - math.log10(sd)) + 2, 4), 17)
