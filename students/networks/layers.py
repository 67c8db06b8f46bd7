"""A network's compiled passes, forward and back. `modules.py` states the same maths in PyTorch.

They are fast because each tower runs once for each *distinct* input in a batch, the first layer
adds up the weights of set bits only, and the products work on tiles that stay in registers.

All parameters lie in one flat array, and all activations in one matrix, where each layer has its
own columns. Widths are padded to whole vectors; the padding is zero and stays zero. On the way
back each activation is replaced by its *error*, the loss's derivative by it before its ReLU, so
that a batch needs half as much of the cache.
"""

from typing import Any, NamedTuple

import numpy as np

from ecorl_ma.plugins import compiled_with
from students.networks.compiling import Array, Record, compiled, inlined, internal, internal_inlined
from students.networks.inputs import copy_floats, list_set_bits, number_inputs
from students.networks.lanes import (
    LANES,
    add,
    as_matrix,
    load,
    load_tile,
    shape_of,
    store,
    store_transposed,
    where_positive,
    zero_tile,
    zeros,
)
from students.networks.products import Product, multiply

CACHED_ROWS = 64
"""So many rows of a layer's inputs and errors stay in the first-level cache."""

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
    """A network's shape, and room to read frames and to pass a batch of them through it."""

    layers: Array
    stacks: Array
    """The towers, then the head."""
    inputs: Array
    """[tower, frame]: the number of the frame's input, which it shares with its equals."""
    firsts: Array
    """[tower, input]: the first frame with that input."""
    set_bits: Array
    """[tower]: the places of each input's set bits, one input after another, then a spare."""
    bit_starts: Array
    """[tower, input]: where its places begin among those, and so where the last input's end."""
    table: Array
    """The hash table that finds equal inputs."""
    in_order: Array
    """0, 1, 2 and so on."""
    used: Array
    """[tower, row]: the input of each row of the tower's activations."""
    rows: Array
    """[tower, place in the batch]: the row that has its input."""
    activations: Array
    transposed: Array


class Bits(NamedTuple):
    """A first layer's inputs: one tower's `set_bits`, `bit_starts` and `used`."""

    places: Array
    starts: Array
    used: Array


# One layer


@compiled_with(inline="always")
def _matrix(parameters: Array, layer: Record) -> Array:
    return as_matrix(parameters[layer.start :], layer.inputs + 1, layer.outputs)


@internal
def _forward_dense(
    layer: Record, parameters: Array, activations: Array, rows: int, width: int
) -> None:
    """`width` is that of the inputs, and may leave their padding out."""
    weights = _matrix(parameters, layer)
    inputs = activations[:rows, layer.reads : layer.reads + width]
    kind = Product.RECTIFIED if layer.rectified else Product.BIASED
    multiply(kind, inputs, weights, activations[:, layer.writes :], weights[layer.inputs :])


@internal_inlined
def _span(inputs: Bits, row: int) -> range:
    number = np.uint64(inputs.used[row])
    return range(inputs.starts[number], inputs.starts[number + np.uint64(1)])


@internal_inlined
def _add_up_weights(
    layer: Record, weights: Array, inputs: Bits, outputs: Array, first: int, zero: Any
) -> int:
    """Fill columns from `first` on, while a row like `zero` fits. Return the next column."""
    column, width = first, shape_of(zero)[1]
    while column + width <= weights.shape[1]:
        biases = load_tile(weights, len(weights) - 1, column, zero)
        for row in range(len(inputs.used)):
            total = biases
            for i in _span(inputs, row):
                total = add(total, load_tile(weights, inputs.places[i], column, zero))
            store(outputs, row, column, where_positive(total, total) if layer.rectified else total)
        column += width
    return column


@internal
def _forward_bits(layer: Record, parameters: Array, inputs: Bits, activations: Array) -> None:
    weights, outputs = _matrix(parameters, layer), activations[:, layer.writes :]
    column = _add_up_weights(layer, weights, inputs, outputs, 0, zero_tile(1, 64))
    _add_up_weights(layer, weights, inputs, outputs, column, zeros())


@internal
def _dense_gradient(layer: Record, net: Net, gradient: Array, rows: int, width: int) -> None:
    result, biases = _matrix(gradient, layer), layer.inputs
    transposed = as_matrix(net.transposed, layer.outputs, layer.inputs)
    narrow = 2 * layer.units <= layer.outputs  # transposed, its product leaves the padding out
    for first in range(0, rows, CACHED_ROWS):
        activations = net.activations[first : min(first + CACHED_ROWS, rows)]
        inputs = activations[:, layer.reads : layer.reads + layer.inputs]
        errors = activations[:, layer.writes : layer.writes + layer.outputs]
        for column in range(0, layer.outputs, LANES):
            total = load(result, biases, column)
            for row in range(len(errors)):
                total = add(total, load(errors, row, column))
            store(result, biases, column, total)
        if narrow:
            kind = Product.ADDED if first else Product.PLAIN
            multiply(kind, errors.T[: layer.units], inputs, transposed, transposed)
        else:
            multiply(Product.ADDED, inputs.T[:width], errors, result, result)
    if narrow:
        for unit in range(layer.units):
            for i in range(layer.inputs):
                result[i, unit] = transposed[unit, i]


@internal_inlined
def _hand_out_errors(result: Array, inputs: Bits, errors: Array, first: int, zero: Any) -> int:
    """Add to columns from `first` on, while a row like `zero` fits. Return the next column."""
    column, width = first, shape_of(zero)[1]
    while column + width <= result.shape[1]:
        biases = load_tile(result, len(result) - 1, column, zero)
        for row in range(len(inputs.used)):
            error = load_tile(errors, row, column, zero)
            biases = add(biases, error)
            for i in _span(inputs, row):
                bit = inputs.places[i]
                store(result, bit, column, add(load_tile(result, bit, column, zero), error))
        store(result, len(result) - 1, column, biases)
        column += width
    return column


@internal
def _bits_gradient(layer: Record, gradient: Array, inputs: Bits, activations: Array) -> None:
    result, errors = _matrix(gradient, layer), activations[:, layer.writes :]
    column = _hand_out_errors(result, inputs, errors, 0, zero_tile(1, 64))
    _hand_out_errors(result, inputs, errors, column, zeros())


@internal
def _pass_errors_back(layer: Record, net: Net, parameters: Array, rows: int, gated: bool) -> None:
    weights = _matrix(parameters, layer)
    transposed = as_matrix(net.transposed, layer.outputs, layer.inputs)
    for unit in range(0, layer.inputs, LANES):
        for output in range(0, layer.outputs, LANES):
            store_transposed(weights, unit, output, transposed)
    output_errors = net.activations[:rows, layer.writes : layer.writes + layer.units]
    inputs = net.activations[:, layer.reads :]
    multiply(Product.GATED if gated else Product.PLAIN, output_errors, transposed, inputs, inputs)


# The whole network


@internal
def read_frames(net: Net, frames: Array) -> None:
    """Find each tower's distinct inputs and their set bits, which no parameter bears on."""
    for index in range(len(net.stacks) - 1):
        tower, firsts = net.stacks[index], net.firsts[index]
        count = number_inputs(frames, tower, net.inputs[index], firsts, net.table)
        if net.layers[tower.first_layer].reads_bits:
            listed, starts = net.set_bits[index], net.bit_starts[index]
            for number in range(count):
                words = frames[firsts[number], tower.first_word : tower.first_word + tower.words]
                starts[number + 1] = list_set_bits(words, listed, starts[number])


@internal
def _share_rows(net: Net, tower: int, batch: Array) -> int:
    """Give each of a tower's inputs in `batch` a row, in order of appearance, and count those."""
    inputs, used, rows, row_of = net.inputs[tower], net.used[tower], net.rows[tower], net.table
    for i, frame in enumerate(batch):
        rows[i] = inputs[np.uint32(frame)]
        row_of[rows[i]] = -1
    count = 0
    for i in range(len(batch)):
        number = used[np.uint32(count)] = rows[i]
        is_new = row_of[number] < 0
        rows[i] = row_of[number] = count if is_new else row_of[number]
        count += is_new
    return count


@internal
def _forward_tower(net: Net, index: int, parameters: Array, frames: Array, batch: Array) -> None:
    tower, activations = net.stacks[index], net.activations
    first, last = net.layers[tower.first_layer], net.layers[tower.last_layer]
    used = net.used[index, : _share_rows(net, index, batch)]
    if first.reads_bits:
        inputs = Bits(net.set_bits[index], net.bit_starts[index], used)
        _forward_bits(first, parameters, inputs, activations)
    else:
        for row, number in enumerate(used):
            frame = frames[net.firsts[index, number], tower.first_word :]
            copy_floats(frame[: tower.words], activations[row, first.reads :])
        _forward_dense(first, parameters, activations, len(used), tower.words)
    for layer in net.layers[tower.first_layer + 1 : tower.last_layer + 1]:
        _forward_dense(layer, parameters, activations, len(used), layer.inputs)
    for column in range(0, last.outputs, LANES):
        own, joined = last.writes + column, tower.joins + column
        for i, row in enumerate(net.rows[index, : len(batch)]):
            store(activations, i, joined, load(activations, row, own))


@internal
def forward_read(net: Net, parameters: Array, frames: Array, batch: Array) -> None:
    """`forward` on `frames[batch]`, after `read_frames`."""
    for tower in range(len(net.stacks) - 1):
        _forward_tower(net, tower, parameters, frames, batch)
    for layer in net.layers[net.stacks[-1].first_layer :]:
        _forward_dense(layer, parameters, net.activations, len(batch), layer.inputs)


@compiled
def forward(net: Net, parameters: Array, frames: Array) -> None:
    """Leave each frame's outputs in its row of the last layer's activations."""
    read_frames(net, frames)
    forward_read(net, parameters, frames, net.in_order[: len(frames)])


@internal
def _backward_stack(net: Net, index: int, parameters: Array, gradient: Array, rows: int) -> None:
    stack, is_head = net.stacks[index], index == len(net.stacks) - 1
    for number in range(stack.last_layer, stack.first_layer - 1, -1):
        layer, reads_frames = net.layers[number], number == stack.first_layer and not is_head
        if layer.reads_bits:
            inputs = Bits(net.set_bits[index], net.bit_starts[index], net.used[index, :rows])
            _bits_gradient(layer, gradient, inputs, net.activations)
        else:
            width = stack.words if reads_frames else layer.inputs
            _dense_gradient(layer, net, gradient, rows, width)
        if not reads_frames:
            # The layer before the head is the last tower's last, and all towers end alike.
            _pass_errors_back(layer, net, parameters, rows, net.layers[number - 1].rectified != 0)


@internal
def _gather_errors(net: Net, index: int, frames: int) -> int:
    """Sum the head's input errors over the frames of each row of a tower; count those rows."""
    tower, errors, rows = net.stacks[index], net.activations, 0
    last, own_rows = net.layers[tower.last_layer], net.rows[index, :frames]
    for row in own_rows:
        rows = max(rows, row + 1)
    for column in range(0, last.outputs, LANES):
        own, joined = last.writes + column, tower.joins + column
        for row in range(rows):
            store(errors, row, own, zeros())
        for i, row in enumerate(own_rows):
            store(errors, row, own, add(load(errors, row, own), load(errors, i, joined)))
    return rows


@compiled
def backward(net: Net, parameters: Array, gradient: Array, rows: int) -> None:
    """Fill `gradient`, which must be zero, from the first `rows` frames of the last forward pass.

    The caller first replaces the last layer's activations by their errors.
    """
    head = len(net.stacks) - 1
    _backward_stack(net, head, parameters, gradient, rows)
    for tower in range(head):
        _backward_stack(net, tower, parameters, gradient, _gather_errors(net, tower, rows))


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
