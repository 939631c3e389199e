"""The text that a reader would see, with the way back to the source."""

from __future__ import annotations

from bisect import bisect_right
from typing import Literal

Mode = Literal["p", "f", "d"]
PROSE: Mode = "p"
FORMULA: Mode = "f"
DATA: Mode = "d"


class Page:
    def __init__(self) -> None:
        self._texts: list[str] = []
        self._modes: list[str] = []
        self._starts: list[int] = []
        self._origins: list[tuple[int, int]] = []
        self._length = 0

    def add(self, text: str, start: int, end: int, mode: Mode) -> None:
        """Append what the source prints between `start` and `end`."""
        if text:
            self._texts.append(text)
            self._modes.append(mode * len(text))
            self._starts.append(self._length)
            self._origins.append((start, end))
            self._length += len(text)

    def text(self) -> str:
        return "".join(self._texts)

    def modes(self) -> str:
        """The mode of each character of the text."""
        return "".join(self._modes)

    def origin(self, index: int) -> tuple[int, int]:
        """The span of source that printed one character."""
        piece = bisect_right(self._starts, index) - 1
        start, end = self._origins[piece]
        if end - start != len(self._texts[piece]):
            return start, end
        start += index - self._starts[piece]
        return start, start + 1
