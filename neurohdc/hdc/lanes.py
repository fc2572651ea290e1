"""A numba value of `LANES` float32 numbers, which LLVM maps to the processor's vector registers.

Numba vectorises only innermost loops, and then keeps sums in memory. With this type they stay in
registers. It has ``+ - * /``, also with a scalar on either side. Nothing checks bounds.
A lane can also hold two 16-bit integers, its halves, whose sums wrap around.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 16
"""Two of AVX-512's registers, or of AVX2's."""

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_HALVES, _WIDE_HALVES = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
_HALF_A_WORD = ir.Constant(_INTEGERS, [16] * LANES)
_FLAGS = ("fast",)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("float32_lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Lanes) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """One row of a contiguous float32 array, taken as shaped (rows, LANES)."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(_contiguous(array), types.intp), generate


@intrinsic
def store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    """Undo `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(_contiguous(array), types.intp, _lanes), generate


@intrinsic
def prefetch(typing: Any, array: Any, row: Any) -> Any:
    """Ask for the row that a later `load` will want."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(
            _address(context, builder, signature, arguments), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0i8")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return types.void(_contiguous(array), types.intp), generate


def _contiguous(array: Any) -> Any:
    return array.copy(dtype=types.float32, layout="C")


@intrinsic
def zeros(typing: Any) -> Any:
    return _lanes(), lambda *_: ir.Constant(_VECTOR, None)


@intrinsic
def pack(typing: Any, high: Any, low: Any) -> Any:
    """Halves, from whole numbers that fit 16 bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        high, low = (builder.fptosi(value, _INTEGERS) for value in arguments)
        low = builder.and_(low, ir.Constant(_INTEGERS, [0xFFFF] * LANES))
        return builder.bitcast(builder.or_(builder.shl(high, _HALF_A_WORD), low), _VECTOR)

    return _lanes(_lanes, _lanes), generate


@intrinsic
def unpack(typing: Any, halves: Any) -> Any:
    """The high and the low halves, each times 2¹⁶."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = builder.bitcast(arguments[0], _INTEGERS)
        high = builder.and_(word, ir.Constant(_INTEGERS, [-(2**16)] * LANES))
        parts = [builder.sitofp(x, _VECTOR) for x in (high, builder.shl(word, _HALF_A_WORD))]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(_lanes, 2)(_lanes), generate


@intrinsic
def halves(typing: Any, word: Any) -> Any:
    """Every lane with the halves of one 32-bit integer."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeated(builder, builder.bitcast(arguments[0], ir.FloatType()))

    return _lanes(types.uint32), generate


def _on_halves(operation: Callable[[Any, Any, Any], Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = (builder.bitcast(value, _HALVES) for value in arguments)
        return builder.bitcast(operation(builder, a, b), _VECTOR)

    return intrinsic(lambda typing, a, b: (_lanes(_lanes, _lanes), generate))


def _high_product(builder: Any, a: Any, b: Any) -> Any:
    product = builder.mul(builder.sext(a, _WIDE_HALVES), builder.sext(b, _WIDE_HALVES))
    shift = ir.Constant(_WIDE_HALVES, [16] * 2 * LANES)
    return builder.trunc(builder.lshr(product, shift), _HALVES)


add_halves, multiply_halves = _on_halves(ir.IRBuilder.add), _on_halves(ir.IRBuilder.mul)
scale_halves = _on_halves(_high_product)
"""a·b / 2¹⁶, rounded down."""


def _function(name: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, arguments, fastmath=_FLAGS)

    return intrinsic(lambda typing, value: (_lanes(_lanes), generate))


sqrt, rint = _function("sqrt"), _function("rint")


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    operands = [(_lanes, _lanes), (_lanes, types.float32), (types.float32, _lanes)]
    type_callable(function)(lambda _: lambda a, b: _lanes if (a, b) in operands else None)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = (x if x.type == _VECTOR else _repeated(builder, x) for x in arguments)
        return getattr(builder, instruction)(*vectors, flags=_FLAGS)

    for pair in operands:
        lower_builtin(function, *pair)(generate)


def _repeated(builder: Any, scalar: Any) -> Any:
    vector = builder.insert_element(ir.Constant(_VECTOR, None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, ir.Constant(_INTEGERS, None))


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
