"""The compiled matrix product, on tiles that stay in registers."""

from enum import IntEnum
from typing import Any

from llvmlite.binding import get_host_cpu_features

from students.networks.compiling import Array, internal, internal_inlined
from students.networks.lanes import (
    LANES,
    add_outer_product,
    load_tile,
    repeat_row,
    shape_of,
    store,
    where_positive,
    zero_tile,
)

# Only AVX-512 has the registers for wide tiles. The shapes of tiles change no result.
WIDE_TILES = bool(get_host_cpu_features().get("avx512f"))
TILE_ROWS = 8 if WIDE_TILES else 4
"""A product may write rows up to the next multiple of this."""


class Product(IntEnum):
    """What a product's sums start from, and what is done to them before they are stored."""

    BIASED = 0  # biases + left @ right, where `extra` is the row of biases
    RECTIFIED = 1  # the same, through a ReLU
    GATED = 2  # left @ right, where `extra` is positive
    ADDED = 3  # result + left @ right
    PLAIN = 4  # left @ right


@internal_inlined
def _multiply_tiles(
    kind: Product, arrays: tuple[Array, ...], top: int, bottom: int, first: int, zero: Any
) -> int:
    """Fill these rows from column `first` on, while a tile like `zero` fits. Return the next."""
    (left, right, result, extra), (height, width) = arrays, shape_of(zero)
    column = first
    while column + width <= right.shape[1]:
        for row in range(top, bottom, height):
            if kind == Product.ADDED:
                sums = load_tile(result, row, column, zero)
            else:
                biased = kind <= Product.RECTIFIED
                sums = repeat_row(extra, 0, column, zero) if biased else zero
            for k in range(left.shape[1]):
                sums = add_outer_product(sums, left, right, row, k, column)
            if kind == Product.RECTIFIED:
                sums = where_positive(sums, sums)
            elif kind == Product.GATED:
                sums = where_positive(load_tile(extra, row, column, zero), sums)
            store(result, row, column, sums)
        column += width
    return column


@internal
def multiply(kind: Product, left: Array, right: Array, result: Array, extra: Array) -> None:
    """A product of this `kind`. The largest tiles go first, as they load least for each sum."""
    arrays, rows = (left, right, result, extra), len(left)
    row = column = 0
    if WIDE_TILES:
        column = _multiply_tiles(kind, arrays, 0, rows, column, zero_tile(4, 64))
        column = _multiply_tiles(kind, arrays, 0, rows, column, zero_tile(8, 32))
    else:
        row = rows - rows % 12  # so that the rest begins at a multiple of TILE_ROWS
        _multiply_tiles(kind, arrays, 0, row, 0, zero_tile(6, LANES))
    _multiply_tiles(kind, arrays, row, rows, column, zero_tile(TILE_ROWS, LANES))
