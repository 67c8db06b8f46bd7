"""Tiles of floats for compiled code, so that a matrix product keeps its sums in registers.

A tile has a few rows of whole *vectors*, and its shape is part of its type. The vectors are LLVM's
generic ones of 16 floats, which it splits into whatever the processor has: one register with
AVX-512, two with AVX2, four with NEON. Indices are not checked, and loading and storing need a
matrix whose rows are contiguous.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model
from numba.np.arrayobj import populate_array

LANES = 16

# Callers leave out the first parameter, `typing`, which numba's type stubs do not know.
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic(prefer_literal=True)

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_POINTER = _FLOATS.as_pointer()
_ZEROS = ir.Constant(_FLOATS, None)


class Tile(types.Type):
    """`rows` by `columns` floats, held as vectors in reading order."""

    def __init__(self, rows: int, columns: int) -> None:
        self.rows, self.columns = rows, columns
        super().__init__(name=f"float32x{rows}x{columns}")

    @property
    def places(self) -> list[tuple[int, int]]:
        """The row and the first column of each vector."""
        return [(i, j) for i in range(self.rows) for j in range(0, self.columns, LANES)]


@register_model(Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: Tile) -> None:
        super().__init__(manager, tile, ir.ArrayType(_FLOATS, len(tile.places)))


_VECTOR = Tile(1, LANES)
_INDEX = types.intp


def _lane_order(lanes: list[int]) -> Any:
    return ir.Constant(ir.VectorType(cgutils.int32_t, LANES), lanes)


def _addresses(
    context: Any, builder: Any, kind: Any, at: Sequence[Any], places: list[tuple[int, int]]
) -> list[Any]:
    """Those of the vectors at `places`, counted from `at`: a matrix, a row and a column."""
    matrix = context.make_array(kind)(context, builder, at[0])
    corner = cgutils.get_item_pointer(context, builder, kind, matrix, at[1:3])
    stride = builder.extract_value(matrix.strides, 0)
    # No stride is negative, so max(offset, 0) only hides that the rows are evenly spaced. LLVM
    # would find each from the one before, in a chain of additions slower than the multiplications.
    rows = {i: builder.mul(stride, stride.type(i)) for i, _ in places}
    zero = stride.type(0)
    rows = {i: builder.select(builder.icmp_signed("<", o, zero), zero, o) for i, o in rows.items()}
    offsets = [builder.add(rows[i], stride.type(4 * j)) for i, j in places]
    corner = builder.bitcast(corner, cgutils.voidptr_t)
    return [builder.bitcast(builder.gep(corner, [offset]), _POINTER) for offset in offsets]


def _loaded(
    context: Any, builder: Any, kind: Any, at: Sequence[Any], places: list[tuple[int, int]]
) -> list[Any]:
    return [builder.load(each, align=4) for each in _addresses(context, builder, kind, at, places)]


def _each_vector(builder: Any, operation: Callable[..., Any], *tiles: Any) -> Any:
    """The tile of `operation` on the vectors at each place of `tiles`."""
    vectors = zip(*(cgutils.unpack_tuple(builder, tile) for tile in tiles), strict=True)
    return cgutils.pack_array(builder, [operation(*each) for each in vectors])


@intrinsic
def as_matrix(typing: Any, flat: Any, rows: Any, columns: Any) -> Any:
    """`flat[: rows * columns].reshape(rows, columns)`, without the call into numba's runtime."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = context.make_array(flat)(context, builder, args[0])
        matrix = context.make_array(signature.return_type)(context, builder)
        size = source.itemsize
        strides = [builder.mul(args[2], size), size]
        populate_array(matrix, source.data, list(args[1:]), strides, size, meminfo=None)
        return matrix._getvalue()

    # Typed as a slice of a matrix is, so that one compiled product takes both.
    return flat.copy(ndim=2, layout="A")(flat, _INDEX, _INDEX), generate


def _zeros(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.get_constant_null(signature.return_type)


@intrinsic
def zeros(typing: Any) -> Any:
    """One vector of zeros."""
    return _VECTOR(), _zeros


@intrinsic
def zero_tile(typing: Any, rows: Any, columns: Any) -> Any:
    """A tile of zeros. `rows` and `columns` must be constants."""
    return Tile(rows.literal_value, columns.literal_value)(rows, columns), _zeros


@intrinsic
def shape_of(typing: Any, tile: Any) -> Any:
    """The rows and columns of `tile`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sizes = [context.get_constant(_INDEX, size) for size in (tile.rows, tile.columns)]
        return cgutils.pack_array(builder, sizes)

    return types.UniTuple(_INDEX, 2)(tile), generate


def _loading(places: list[tuple[int, int]]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = _loaded(context, builder, signature.args[0], args, places)
        return cgutils.pack_array(builder, vectors)

    return generate


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """The one vector that begins at `matrix[row, column]`."""
    return _VECTOR(matrix, _INDEX, _INDEX), _loading(_VECTOR.places)


@intrinsic
def load_tile(typing: Any, matrix: Any, row: Any, column: Any, like: Any) -> Any:
    """The tile that begins at `matrix[row, column]`, with the shape of `like`."""
    return like(matrix, _INDEX, _INDEX, like), _loading(like.places)


@intrinsic
def repeat_row(typing: Any, matrix: Any, row: Any, column: Any, like: Any) -> Any:
    """A tile with the shape of `like`, each of whose rows begins at `matrix[row, column]`."""
    return like(matrix, _INDEX, _INDEX, like), _loading([(0, j) for _, j in like.places])


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, tile: Any) -> Any:
    """Write `tile` to `matrix`, beginning at `[row, column]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        addresses = _addresses(context, builder, matrix, args, tile.places)
        for values, address in zip(cgutils.unpack_tuple(builder, args[3]), addresses, strict=True):
            builder.store(values, address, align=4)

    return types.void(matrix, _INDEX, _INDEX, tile), generate


@intrinsic
def add(typing: Any, left: Any, right: Any) -> Any:
    """`left + right`, for two tiles of one shape."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _each_vector(builder, builder.fadd, *args)

    return left(left, left), generate


@intrinsic
def add_outer_product(
    typing: Any, tile: Any, left: Any, right: Any, row: Any, k: Any, column: Any
) -> Any:
    """`tile + left[row:, k, None] * right[k, column:]`, fused where the processor can."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, lefts, rights, row, k, column = args

        def spread(address: Any) -> Any:
            value = builder.load(builder.bitcast(address, ir.FloatType().as_pointer()))
            first = builder.insert_element(_ZEROS, value, cgutils.int32_t(0))
            return builder.shuffle_vector(first, first, _lane_order([0] * LANES))

        def multiply_add(factor: Any, other: Any, total: Any) -> Any:
            product = builder.fmul(factor, other, flags=["contract"])
            return builder.fadd(product, total, flags=["contract"])

        down, across = [(i, 0) for i, _ in tile.places], [(0, j) for _, j in tile.places]
        factors = list(map(spread, _addresses(context, builder, left, (lefts, row, k), down)))
        others = _loaded(context, builder, right, (rights, k, column), across)
        totals = cgutils.unpack_tuple(builder, sums)
        return cgutils.pack_array(builder, list(map(multiply_add, factors, others, totals)))

    return tile(tile, left, right, _INDEX, _INDEX, _INDEX), generate


@intrinsic
def where_positive(typing: Any, gate: Any, values: Any) -> Any:
    """`values`, but 0 where `gate <= 0`: a ReLU or its derivative. NaN passes, to be noticed."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def gated(opening: Any, passing: Any) -> Any:
            return builder.select(builder.fcmp_ordered("<=", opening, _ZEROS), _ZEROS, passing)

        return _each_vector(builder, gated, *args)

    return gate(gate, gate), generate


@intrinsic
def store_transposed(typing: Any, matrix: Any, row: Any, column: Any, result: Any) -> Any:
    """Copy the square block at `matrix[row, column]`, transposed, to `result[column, row]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        square = Tile(LANES, LANES).places
        rows = _loaded(context, builder, matrix, args, square)
        # Swap the two off-diagonal quarters of each block, then of its quarters, and so on. These
        # shuffles keep within AVX2's half registers, or move them whole.
        for size in (8, 4, 2, 1):
            upper = [lane + LANES - size if lane & size else lane for lane in range(LANES)]
            orders = _lane_order(upper), _lane_order([lane + size for lane in upper])
            for i in (i for i in range(LANES) if not i & size):
                pair = rows[i], rows[i + size]
                rows[i], rows[i + size] = (builder.shuffle_vector(*pair, each) for each in orders)
        addresses = _addresses(context, builder, result, (args[3], args[2], args[1]), square)
        for values, address in zip(rows, addresses, strict=True):
            builder.store(values, address, align=4)

    return types.void(matrix, _INDEX, _INDEX, result), generate


@intrinsic
def prefetch(typing: Any, array: Any, row: Any) -> Any:
    """Start to bring the beginning of `array[row]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        view = context.make_array(array)(context, builder, args[0])
        offset = builder.mul(args[1], builder.extract_value(view.strides, 0))
        address = cgutils.pointer_add(builder, view.data, offset, cgutils.voidptr_t)
        hints = [cgutils.int32_t(n) for n in (0, 3, 1)]  # to be read, at once, as data
        kind = ir.FunctionType(ir.VoidType(), [address.type] + [cgutils.int32_t] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *hints])

    return types.void(array, _INDEX), generate


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The place of the lowest set bit of `word`, or 64 if it has none."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), generate
