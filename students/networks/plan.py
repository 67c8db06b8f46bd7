"""Lays a network out for the compiled layers."""

import math
from itertools import pairwise

import numpy as np

from students.networks.encoding import Layout
from students.networks.lanes import LANES
from students.networks.layers import LAYER, STACK, Net
from students.networks.weights import HEAD, Widths


def padded(count: int) -> int:
    """`count`, rounded up to whole vectors."""
    return math.ceil(count / LANES) * LANES


def aligned_zeros(*shape: int) -> np.ndarray:
    """float32 zeros that begin on a cache line, so that no vector straddles two."""
    room = np.zeros(math.prod(shape) + LANES, np.float32)
    skip = -room.ctypes.data % (4 * LANES) // 4
    return room[skip : skip + math.prod(shape)].reshape(shape)


def aligned_copy(array: np.ndarray) -> np.ndarray:
    """A float32 copy of `array` that begins on a cache line."""
    copy = aligned_zeros(*array.shape)
    copy[...] = array
    return copy


class Plan:
    """Where each layer keeps its parameters and its activations."""

    def __init__(self, layout: Layout, widths: Widths, linear_towers: bool = False):
        self._linear_towers = linear_towers
        self.layout, self.outputs = layout, widths[HEAD][-1]
        self.parameters = self.columns = 0
        self.places: dict[str, np.ndarray] = {}
        """For each named weight array, its elements' places in the flat parameters."""
        self._layers: list[tuple[int, ...]] = []
        joined = [padded(widths[group.name][-1]) for group in layout.groups]
        head_reads = joins = self._take_columns(sum(joined))
        stacks, head_inputs = [], []
        for group, width in zip(layout.groups, joined, strict=True):
            inputs = group.width if layout.binary else padded(group.width)
            reads = None if layout.binary else self._take_columns(inputs)
            stack = widths[group.name]
            layers = self._add_stack(group.name, stack, np.arange(group.width), inputs, reads)
            words = math.ceil(group.width / layout.per_word)
            stacks.append((*layers, group.start // layout.per_word, words, joins))
            head_inputs.append(joins - head_reads + np.arange(stack[-1]))
            joins += width
        used = np.concatenate(head_inputs)
        layers = self._add_stack(HEAD, widths[HEAD], used, sum(joined), head_reads)
        self.stacks = np.array([*stacks, (*layers, 0, 0, 0)], STACK)
        self.layers = np.array(self._layers, LAYER)
        # An odd number of vectors in a row keeps a column's elements in different cache sets.
        self.columns |= LANES

    def _take_columns(self, count: int) -> int:
        self.columns += count
        return self.columns - count

    def _add_stack(
        self, name: str, widths: list[int], used: np.ndarray, inputs: int, reads: int | None
    ) -> tuple[int, int]:
        """Place a tower or the head, whose real inputs are the `used` ones of its `inputs`."""
        first = len(self._layers)
        for index, (_, units) in enumerate(pairwise(widths)):
            start, outputs = self.parameters, padded(units)
            writes = self._take_columns(outputs)
            rectified = index < len(widths) - 2 or not (name == HEAD or self._linear_towers)
            layer = (inputs, outputs, units, start, reads or 0, writes, reads is None, rectified)
            self._layers.append(layer)
            self.parameters += (inputs + 1) * outputs
            places = np.arange(start, self.parameters).reshape(inputs + 1, outputs)[:, :units]
            self.places[f"{name}.{index}.weight"] = np.ascontiguousarray(places[used].T)
            self.places[f"{name}.{index}.bias"] = places[-1].copy()
            used, inputs, reads = np.arange(units), outputs, writes
        return first, len(self._layers) - 1

    def net(self, batch: int, frames: int = 0) -> Net:
        """Room for up to `batch` frames in a pass, which may be chosen from so many `frames`."""
        # Enough rows for any processor's tiles, since another may have compiled the cached kernel.
        rows, towers = padded(batch), len(self.layout.groups)
        frames = max(frames, rows)
        bits = max(group.width for group in self.layout.groups) if self.layout.binary else 0
        return Net(
            self.layers,
            self.stacks,
            inputs=np.zeros((towers, frames), np.uint32),
            firsts=np.zeros((towers, frames), np.uint32),
            set_bits=np.empty((towers, frames * bits + 1), np.uint32),
            bit_starts=np.zeros((towers, frames + 1), np.uint64),
            table=np.zeros(16 * frames + 4, np.int32),
            in_order=np.arange(rows),
            used=np.zeros((towers, rows), np.uint32),
            rows=np.zeros((towers, rows), np.uint32),
            activations=aligned_zeros(rows, self.columns),
            transposed=aligned_zeros(int((self.layers["inputs"] * self.layers["outputs"]).max())),
        )
