"""Cut any number of inputs into windows, each of which is predicted at once."""

from collections.abc import Iterable, Iterator

from seqsmith.data.readers.inputs import Input

# A window holds many batches, so that each batch has rows of like length. The first ones are smaller, to answer soon.
_MOST_ROWS, _MOST_CHARACTERS = 8192, 1 << 18
_FIRST_SHARE, _GROWTH = 1 / 32, 4

Window = list[tuple[int, Input]]  # numbered from 1


def windows(inputs: Iterable[tuple[int, Input]]) -> Iterator[Window]:
    window, size, share = Window(), 0, _FIRST_SHARE
    for number, given in inputs:
        window.append((number, given))
        size += len(given.pair.source)
        if len(window) >= share * _MOST_ROWS or size >= share * _MOST_CHARACTERS:
            yield window
            window, size, share = [], 0, min(1, share * _GROWTH)
    if window:
        yield window
