"""Shows a rule one lane of a block as if it were a record, through Numba's interface for extensions.

A `Lane` has a record's fields, as strided views whose shapes are constants. A rule's loops over agents can therefore be
unrolled, which leaves the loop over games for LLVM to vectorise.
"""

from math import prod
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate

from coopgym_engine.kernels import TILE

INTERLEAVED_HALVES = ([0, 8, 1, 9, 2, 10, 3, 11], [4, 12, 5, 13, 6, 14, 7, 15])


class Lane(types.Type):  # type: ignore[misc]
    """The type of one game in a block. Its value is the address of the game's first entry."""

    def __init__(self, record: np.dtype[Any], width: int) -> None:
        self.record, self.width = record, width
        super().__init__(f"Lane({record.descr}, {width})")

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        return "Lane", ()  # Symbols are told apart by the digest in each function's name.

    def field_type(self, name: str) -> Any:
        field = self.record[name]
        number = numba.from_dtype(field.base)
        return types.Array(number, field.ndim, "A") if field.ndim else number

    def field_address(self, context: Any, builder: Any, game: Any, name: str) -> Any:
        field, offset = self.record.fields[name][:2]  # type: ignore[index]
        address = builder.gep(game, [_index(offset // 8 * self.width)], inbounds=True)
        return builder.bitcast(address, context.get_data_type(numba.from_dtype(field.base)).as_pointer())


@extending.register_model(Lane)
class _LaneModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lane: Lane) -> None:
        super().__init__(manager, lane, ir.DoubleType().as_pointer())


@extending.infer_getattr
class _LaneFields(AttributeTemplate):  # type: ignore[misc]
    key = Lane

    def generic_resolve(self, lane: Lane, name: str) -> Any:
        return lane.field_type(name)


@extending.lower_getattr_generic(Lane)  # type: ignore[untyped-decorator]
def _get_field(context: Any, builder: Any, lane: Lane, game: Any, name: str) -> Any:
    address, shape = lane.field_address(context, builder, game, name), lane.record[name].shape
    if not shape:
        return builder.load(address)
    strides = [8 * lane.width * prod(shape[axis + 1 :]) for axis in range(len(shape))]
    array = context.make_array(lane.field_type(name))(context, builder)
    context.populate_array(
        array, data=address, shape=[*map(_index, shape)], strides=[*map(_index, strides)], itemsize=8, meminfo=None
    )
    return array._getvalue()


@extending.lower_setattr_generic(Lane)  # type: ignore[untyped-decorator]
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (lane, given_type), (game, value) = signature.args, arguments
    if lane.record[name].shape:
        raise NotImplementedError("Only a record can have a whole array assigned to it.")
    value = context.cast(builder, value, given_type, lane.field_type(name))
    builder.store(value, lane.field_address(context, builder, game, name))


def game_getter(width: int) -> Any:
    """The compiled version of `kernels.game_at`, for blocks of this width."""

    def game_at(typing: Any, blocks: Any, index: Any, lane: Any, record: Any) -> Any:
        game = Lane(record.dtype.dtype, width) if width > 1 else record.dtype

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            array = context.make_array(blocks)(context, builder, arguments[0])
            block = builder.gep(array.data, [builder.mul(arguments[1], _index(record.dtype.size // 8 * width))])
            return builder.bitcast(builder.gep(block, [arguments[2]], inbounds=True), context.get_value_type(game))

        return game(blocks, types.intp, types.intp, record), generate

    return extending.intrinsic(game_at)


@extending.intrinsic  # type: ignore[untyped-decorator]
def copy_tile(typing: Any, source: Any, rows: Any, affine: Any, target: Any, start: Any, corner: Any) -> Any:
    """`kernels.copy_tile` in vector instructions, as LLVM does not find the transposition by itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(argument: int, *indices: Any) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, arguments[argument])
            return cgutils.get_item_pointer(context, builder, signature.args[argument], array, indices)

        def as_vector(pointer: Any) -> Any:
            return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, TILE).as_pointer())

        def shuffle(left: Any, right: Any, places: list[int]) -> Any:
            return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), TILE)(places))

        def repeat(pointer: Any) -> Any:
            empty = ir.VectorType(ir.DoubleType(), TILE)(ir.Undefined)
            return shuffle(builder.insert_element(empty, builder.load(pointer), _index(0)), empty, [0] * TILE)

        j, k = cgutils.unpack_tuple(builder, arguments[5])
        vectors = []
        for column in (builder.add(k, _index(offset)) for offset in range(TILE)):
            row = context.cast(builder, builder.load(address(1, column)), rows.dtype, types.intp)
            vector = builder.load(as_vector(address(0, row, builder.add(arguments[4], j))), align=8)
            if affine != types.none:
                scale, shift = (repeat(address(2, _index(which), column)) for which in range(2))
                vector = builder.fadd(builder.fmul(vector, scale), shift)
            vectors.append(builder.fptrunc(vector, ir.VectorType(context.get_data_type(target.dtype), TILE)))
        for _ in range(3):  # Interleaving the first four vectors with the last four, three times, transposes them.
            pairs = zip(vectors[:4], vectors[4:], strict=True)
            vectors = [shuffle(left, right, half) for left, right in pairs for half in INTERLEAVED_HALVES]
        for offset, vector in enumerate(vectors):
            builder.store(vector, as_vector(address(3, builder.add(j, _index(offset)), k)), align=4)

    return types.void(source, rows, affine, target, types.intp, corner), generate


def _index(value: int) -> Any:
    return cgutils.intp_t(value)
