"""Compiled reading of a tower's inputs from frames."""

from typing import Any

import numpy as np

from students.networks.compiling import Array, Record, internal, internal_inlined
from students.networks.encoding import WORD_BITS
from students.networks.lanes import lowest_bit


@internal_inlined
def _hash(frames: Array, frame: int, words: range) -> int:
    mixed = 0
    for word in words:
        mixed = (mixed + frames[frame, word]) * 0x2545F4914F6CDD1D
    return mixed >> 40


@internal_inlined
def _equal(frames: Array, left: int, right: int, words: range) -> bool:
    for word in words:  # noqa: SIM110 (numba compiles no generator expression)
        if frames[left, word] != frames[right, word]:
            return False
    return True


@internal
def number_inputs(frames: Array, tower: Record, inputs: Array, firsts: Array, table: Array) -> int:
    """Number a tower's distinct inputs in order of appearance, and return how many there are."""
    words = range(np.uint32(tower.first_word), np.uint32(tower.first_word + tower.words))
    size = 4
    while size < 8 * len(frames):
        size *= 2
    for place in range(size):
        table[place] = -1
    for i in range(len(frames)):  # in a loop without branches, the hashes overlap in time
        inputs[i] = _hash(frames, i, words) & (size - 1)
    count = 0
    for i in range(len(frames)):
        place = inputs[i] & (size - 1)
        while table[place] >= 0 and not _equal(frames, i, firsts[table[place]], words):
            place = (place + 1) & (size - 1)
        if table[place] < 0:
            table[place], firsts[count] = count, i
            count += 1
        inputs[i] = table[place]
    return count


@internal_inlined
def list_set_bits(words: Array, listed: Array, end: Any) -> Any:
    """Add the places to those in `listed[:end]`, and return the new end."""
    for index in range(len(words)):
        word = np.int64(words[index])
        while True:
            for _ in range(3):  # set or not: that is cheaper than a mispredicted branch
                listed[end] = WORD_BITS * index + lowest_bit(word)
                end += np.uint64(word != 0)
                word &= word - 1
            if not word:
                break
    return end


@internal_inlined
def copy_floats(words: Array, floats: Array) -> None:
    for i in range(len(words)):
        floats[i] = np.uint32(words[i]).view(np.float32)
