"""A network's compiled passes, forward and back. `modules.py` states the same maths in PyTorch.

They are fast because each tower runs once for each *distinct* input in a batch, the first layer
adds up the weights of set bits only, and the products work on tiles that stay in registers.

All parameters lie in one flat array, and all activations in one matrix, where each layer has its
own columns. Widths are padded to whole vectors; the padding is zero and stays zero.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from llvmlite.binding import get_host_cpu_features

from ecorl_ma.plugins import compiled_with
from students.networks.lanes import (
    LANES,
    add,
    add_outer_product,
    as_matrix,
    load,
    load_tile,
    lowest_bit,
    repeat_row,
    shape_of,
    store,
    store_transposed,
    where_positive,
    zero_tile,
    zeros,
)

Array = np.ndarray
Record = Any  # one element of a structured array

# The kernels allocate nothing, so they do without numba's reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
compiled = compiled_with(**_OPTIONS)
inlined = compiled_with(**_OPTIONS, forceinline=True)
internal = compiled_with(**_OPTIONS, no_cpython_wrapper=True)
"""For what only compiled code calls, which then compiles sooner."""
_internal_inlined = compiled_with(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)

# Only AVX-512 has the registers for wide tiles. The shapes of tiles change no result.
WIDE_TILES = bool(get_host_cpu_features().get("avx512f"))
TILE_ROWS = 8 if WIDE_TILES else 4
"""The most rows in a tile: a product may write up to the next multiple of this."""
CACHED_ROWS = 64
"""So many rows of a layer's inputs and errors stay in the first-level cache."""
WORD_BITS = 32
NONE_SKIPPED: Any = np.int64(0)  # for a plain 0, numba would compile the pass once more

LAYER = np.dtype(
    [
        ("inputs", np.int64),
        ("outputs", np.int64),
        ("units", np.int64),  # the outputs that are not padding
        ("start", np.int64),  # in the parameters: a row for each input, then one of biases
        ("reads", np.int64),  # the first column of its inputs in the activations
        ("writes", np.int64),
        ("reads_bits", np.int64),  # whether its inputs are a frame's bits instead
        ("rectified", np.int64),
    ]
)
STACK = np.dtype(
    [
        ("first_layer", np.int64),
        ("last_layer", np.int64),
        ("first_word", np.int64),  # a tower's share of a frame
        ("words", np.int64),
        ("joins", np.int64),  # the column of the head's inputs that a tower's outputs go to
    ]
)


class Net(NamedTuple):
    """A network's shape, and room for one batch to pass through it."""

    layers: Array
    stacks: Array
    """The towers, then the head."""
    activations: Array
    rows: Array
    """[tower, frame]: the row of activations that the frame shares with its equals."""
    firsts: Array
    """[tower, row]: the first frame of that row."""
    set_bits: Array
    """[tower, row]: how many of the row's bits are set, then their places, then a spare."""
    table: Array
    """The hash table that finds equal frames."""
    used: Array
    """The rows that the frames of one pass use."""
    errors: Array
    """The loss's derivative by each activation, before its ReLU."""
    transposed: Array


# The matrix product


class Product(IntEnum):
    """What a product's sums start from, and what is done to them before they are stored."""

    BIASED = 0  # biases + left @ right, where `extra` is the row of biases
    RECTIFIED = 1  # the same, through a ReLU
    GATED = 2  # left @ right, where `extra` is positive
    ADDED = 3  # result + left @ right
    PLAIN = 4  # left @ right


@_internal_inlined
def _multiply_tiles(
    kind: Product, left: Array, right: Array, result: Array, extra: Array, first: int, zero: Any
) -> int:
    """Fill columns from `first` on, while a tile like `zero` fits. Return the next column."""
    height, width = shape_of(zero)
    rows, depth = left.shape
    column = first
    while column + width <= right.shape[1]:
        for row in range(0, rows, height):
            if kind == Product.ADDED:
                sums = load_tile(result, row, column, zero)
            else:
                biased = kind <= Product.RECTIFIED
                sums = repeat_row(extra, 0, column, zero) if biased else zero
            for k in range(depth):
                sums = add_outer_product(sums, left, right, row, k, column)
            if kind == Product.RECTIFIED:
                sums = where_positive(sums, sums)
            elif kind == Product.GATED:
                sums = where_positive(load_tile(extra, row, column, zero), sums)
            store(result, row, column, sums)
        column += width
    return column


@internal
def _multiply(kind: Product, left: Array, right: Array, result: Array, extra: Array) -> None:
    """A product of this `kind`. The widest tiles go first, as they load least for each sum."""
    column = 0
    if WIDE_TILES:
        column = _multiply_tiles(kind, left, right, result, extra, column, zero_tile(4, 64))
        column = _multiply_tiles(kind, left, right, result, extra, column, zero_tile(8, 32))
    _multiply_tiles(kind, left, right, result, extra, column, zero_tile(TILE_ROWS, LANES))


# One layer


@compiled_with(inline="always")
def _matrix(parameters: Array, layer: Record) -> Array:
    return as_matrix(parameters[layer.start :], layer.inputs + 1, layer.outputs)


@internal
def _forward_dense(layer: Record, parameters: Array, activations: Array, rows: int) -> None:
    weights = _matrix(parameters, layer)
    inputs = activations[:rows, layer.reads : layer.reads + layer.inputs]
    kind = Product.RECTIFIED if layer.rectified else Product.BIASED
    _multiply(kind, inputs, weights, activations[:, layer.writes :], weights[layer.inputs :])


@_internal_inlined
def _add_up_weights(
    layer: Record,
    weights: Array,
    set_bits: Array,
    rows: Array,
    outputs: Array,
    first: int,
    zero: Any,
) -> int:
    """Fill columns from `first` on, while a row like `zero` fits. Return the next column."""
    column, width = first, shape_of(zero)[1]
    while column + width <= weights.shape[1]:
        biases = load_tile(weights, len(weights) - 1, column, zero)
        for place, row in enumerate(rows):
            total = biases
            for i in range(set_bits[row, 0]):
                total = add(total, load_tile(weights, set_bits[row, i + 1], column, zero))
            store(
                outputs, place, column, where_positive(total, total) if layer.rectified else total
            )
        column += width
    return column


@internal
def _forward_bits(
    layer: Record, parameters: Array, set_bits: Array, rows: Array, activations: Array
) -> None:
    weights, outputs = _matrix(parameters, layer), activations[:, layer.writes :]
    column = _add_up_weights(layer, weights, set_bits, rows, outputs, 0, zero_tile(1, 64))
    _add_up_weights(layer, weights, set_bits, rows, outputs, column, zeros())


@internal
def _dense_gradient(
    layer: Record, gradient: Array, activations: Array, errors: Array, rows: int
) -> None:
    result, biases = _matrix(gradient, layer), layer.inputs
    for first in range(0, rows, CACHED_ROWS):
        last = min(first + CACHED_ROWS, rows)
        inputs = activations[first:last, layer.reads : layer.reads + layer.inputs]
        output_errors = errors[first:last, layer.writes : layer.writes + layer.outputs]
        for column in range(0, layer.outputs, LANES):
            total = load(result, biases, column)
            for row in range(last - first):
                total = add(total, load(output_errors, row, column))
            store(result, biases, column, total)
        _multiply(Product.ADDED, inputs.T, output_errors, result, result)


@_internal_inlined
def _hand_out_errors(result: Array, set_bits: Array, errors: Array, first: int, zero: Any) -> int:
    """Add to columns from `first` on, while a row like `zero` fits. Return the next column."""
    column, width = first, shape_of(zero)[1]
    while column + width <= result.shape[1]:
        biases = load_tile(result, len(result) - 1, column, zero)
        for row in range(len(errors)):
            error = load_tile(errors, row, column, zero)
            biases = add(biases, error)
            for i in range(set_bits[row, 0]):
                bit = set_bits[row, i + 1]
                store(result, bit, column, add(load_tile(result, bit, column, zero), error))
        store(result, len(result) - 1, column, biases)
        column += width
    return column


@internal
def _bits_gradient(
    layer: Record, gradient: Array, set_bits: Array, errors: Array, rows: int
) -> None:
    result, output_errors = _matrix(gradient, layer), errors[:rows, layer.writes :]
    column = _hand_out_errors(result, set_bits, output_errors, 0, zero_tile(1, 64))
    _hand_out_errors(result, set_bits, output_errors, column, zeros())


@internal
def _pass_errors_back(layer: Record, net: Net, parameters: Array, rows: int, gated: bool) -> None:
    weights = _matrix(parameters, layer)
    transposed = as_matrix(net.transposed, layer.outputs, layer.inputs)
    for unit in range(0, layer.inputs, LANES):
        for output in range(0, layer.outputs, LANES):
            store_transposed(weights, unit, output, transposed)
    output_errors = net.errors[:rows, layer.writes : layer.writes + layer.units]
    input_errors, inputs = net.errors[:, layer.reads :], net.activations[:, layer.reads :]
    _multiply(
        Product.GATED if gated else Product.PLAIN, output_errors, transposed, input_errors, inputs
    )


# A tower's inputs


@_internal_inlined
def _hash(frames: Array, frame: int, words: range) -> int:
    mixed = 0
    for word in words:
        mixed = (mixed + frames[frame, word]) * 0x2545F4914F6CDD1D
    return mixed >> 40


@_internal_inlined
def _equal(frames: Array, left: int, right: int, words: range) -> bool:
    for word in words:  # noqa: SIM110 (numba compiles no generator expression)
        if frames[left, word] != frames[right, word]:
            return False
    return True


@internal
def _share_rows(frames: Array, tower: Record, rows: Array, firsts: Array, table: Array) -> int:
    """Number a tower's distinct inputs in order of appearance, and return how many there are."""
    words = range(np.uint32(tower.first_word), np.uint32(tower.first_word + tower.words))
    size = 4
    while size < 8 * len(frames):
        size *= 2
    for place in range(size):
        table[place] = -1
    for i in range(len(frames)):  # in a loop without branches, the hashes overlap in time
        rows[i] = _hash(frames, i, words) & (size - 1)
    count = 0
    for i in range(len(frames)):
        place = rows[i] & (size - 1)
        while table[place] >= 0 and not _equal(frames, i, firsts[table[place]], words):
            place = (place + 1) & (size - 1)
        if table[place] < 0:
            table[place], firsts[count] = count, i
            count += 1
        rows[i] = table[place]
    return count


@internal
def _renumber(rows: Array, places: Array, used: Array) -> int:
    """List in `used` those that occur in `rows`, note their `places` there, and count them."""
    places[: len(used)] = -1
    count = 0
    for row in rows:
        is_new = places[row] < 0
        places[row] = count if is_new else places[row]
        used[np.uint32(count)] = row
        count += is_new
    return count


@_internal_inlined
def _list_set_bits(words: Array, listed: Array) -> None:
    count, one = np.uint64(0), np.uint64(1)  # an unsigned index needs no check for its sign
    for index in range(len(words)):
        word = np.int64(words[index])
        while True:
            for _ in range(3):  # set or not: that is cheaper than a mispredicted branch
                listed[count + one] = WORD_BITS * index + lowest_bit(word)
                count += np.uint64(word != 0)
                word &= word - 1
            if not word:
                break
    listed[0] = count


@_internal_inlined
def _copy_floats(words: Array, floats: Array) -> None:
    for i in range(len(words)):
        floats[i] = np.uint32(words[i]).view(np.float32)


# The whole network


@internal
def read_frames(net: Net, frames: Array) -> None:
    """Find each tower's distinct inputs and their set bits, which no parameter bears on."""
    for index in range(len(net.stacks) - 1):
        tower, firsts = net.stacks[index], net.firsts[index]
        rows = _share_rows(frames, tower, net.rows[index], firsts, net.table)
        if net.layers[tower.first_layer].reads_bits:
            for row in range(rows):
                words = frames[firsts[row], tower.first_word : tower.first_word + tower.words]
                _list_set_bits(words, net.set_bits[index, row])


@internal
def _forward_tower(net: Net, index: int, parameters: Array, frames: Array, skipped: int) -> None:
    tower, activations = net.stacks[index], net.activations
    first, last = net.layers[tower.first_layer], net.layers[tower.last_layer]
    rows, places = net.rows[index, skipped : len(frames)], net.table
    used = net.used[: _renumber(rows, places, net.used[: len(frames) + 1])]
    if not first.reads_bits:
        for place, row in enumerate(used):
            frame = frames[net.firsts[index, row], tower.first_word :]
            _copy_floats(frame[: tower.words], activations[place, first.reads :])
    for layer in net.layers[tower.first_layer : tower.last_layer + 1]:
        if layer.reads_bits:
            _forward_bits(layer, parameters, net.set_bits[index], used, activations)
        else:
            _forward_dense(layer, parameters, activations, len(used))
    for column in range(0, last.outputs, LANES):
        for i, row in enumerate(rows):
            outputs = load(activations, places[row], last.writes + column)
            store(activations, i, tower.joins + column, outputs)


@internal
def forward_read(net: Net, parameters: Array, frames: Array, skipped: int) -> None:
    """`forward` on `frames[skipped:]`, after `read_frames`. `backward` needs none skipped."""
    for tower in range(len(net.stacks) - 1):
        _forward_tower(net, tower, parameters, frames, skipped)
    for layer in net.layers[net.stacks[-1].first_layer :]:
        _forward_dense(layer, parameters, net.activations, len(frames) - skipped)


@compiled
def forward(net: Net, parameters: Array, frames: Array) -> None:
    """Leave each frame's outputs in its row of the last layer's activations."""
    read_frames(net, frames)
    forward_read(net, parameters, frames, NONE_SKIPPED)


@internal
def _backward_stack(net: Net, index: int, parameters: Array, gradient: Array, rows: int) -> None:
    stack, is_head = net.stacks[index], index == len(net.stacks) - 1
    for number in range(stack.last_layer, stack.first_layer - 1, -1):
        layer = net.layers[number]
        if layer.reads_bits:
            _bits_gradient(layer, gradient, net.set_bits[index], net.errors, rows)
        else:
            _dense_gradient(layer, gradient, net.activations, net.errors, rows)
        if is_head or number > stack.first_layer:
            # The layer before the head is the last tower's last, and all towers end alike.
            _pass_errors_back(layer, net, parameters, rows, net.layers[number - 1].rectified != 0)


@internal
def _gather_errors(net: Net, index: int, errors: Array, frames: int) -> int:
    """Sum the head's input errors over the frames of each row of a tower; count those rows."""
    tower, rows = net.stacks[index], 0
    last = net.layers[tower.last_layer]
    for i in range(frames):
        rows = max(rows, net.rows[index, i] + 1)
    for column in range(0, last.outputs, LANES):
        own, joined = last.writes + column, tower.joins + column
        for row in range(rows):
            store(errors, row, own, zeros())
        for i in range(frames):
            row = net.rows[index, i]
            store(errors, row, own, add(load(errors, row, own), load(errors, i, joined)))
    return rows


@compiled
def backward(net: Net, parameters: Array, gradient: Array, rows: int) -> None:
    """Fill `gradient`, which must be zero, from the first `rows` frames of the last forward pass.

    The loss's derivative is read from the last layer's columns of `net.errors`, padding included.
    """
    head = len(net.stacks) - 1
    _backward_stack(net, head, parameters, gradient, rows)
    for tower in range(head):
        _backward_stack(
            net, tower, parameters, gradient, _gather_errors(net, tower, net.errors, rows)
        )


# Acting


@inlined
def best_action(values: Array, masks: Array, row: int) -> int:
    """The first allowed action of the highest value. `masks` without rows allow all."""
    best, highest = 0, np.float32(-np.inf)
    for action in range(masks.shape[1]):
        value = values[action] if len(masks) == 0 or masks[row, action] else np.float32(-np.inf)
        best = action if value > highest else best
        highest = max(value, highest)
    return best


@compiled
def choose(net: Net, parameters: Array, frames: Array, masks: Array, actions: Array) -> bool:
    """Fill `actions` with each frame's best, and return whether all outputs were finite."""
    forward(net, parameters, frames)
    values = net.activations[:, net.layers[-1].writes :]
    finite = True
    for i in range(len(frames)):
        actions[i] = best_action(values[i], masks, i)
        for action in range(masks.shape[1]):
            finite &= np.isfinite(values[i, action])
    return finite
