"""Raw pointers, atomic counters and vectors of integers, for numba. Nothing checks bounds.

Numba widens integers to 64 bits, keeps sums in memory and counts references to arrays. A step of a
small network takes less time than that. LLVM maps these vectors to whatever the processor has.
Their operators take a scalar on either side, and wrap around; a comparison gives a mask.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16


class _Vector(types.Type):
    def __init__(self, bits: int, count: int) -> None:
        super().__init__(f"int{bits}x{count}")
        self.bits, self.count = bits, count

    @property
    def llvm(self) -> Any:
        return ir.VectorType(ir.IntType(self.bits), self.count)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Vector) -> None:
        super().__init__(manager, numba_type, numba_type.llvm)


def _resized(builder: Any, value: Any, bits: int) -> Any:
    """A vector or a scalar with more or fewer bits. A mask becomes 0 and 1."""
    is_vector = isinstance(value.type, ir.VectorType)
    had = (value.type.element if is_vector else value.type).width
    kind = ir.VectorType(ir.IntType(bits), value.type.count) if is_vector else ir.IntType(bits)
    return (builder.trunc if had > bits else builder.zext if had == 1 else builder.sext)(
        value, kind
    )


def _spread(builder: Any, value: Any, like: _Vector) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    scalar = _resized(builder, value, like.bits)
    vector = builder.insert_element(like.llvm(None), scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(vector, vector, _Vector(32, like.count).llvm(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _primitive(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make ``generate(builder, result type, *values)`` a numba function of up to 3 values."""

    def decorate(generate: Callable[..., Any]) -> Any:
        def typed(*kinds: Any) -> Any:
            returned = result(*kinds)
            if returned is None:
                return None
            return returned(*kinds), lambda _, builder, __, args: generate(builder, returned, *args)

        by_count = [lambda _, a: typed(a), lambda _, a, b: typed(a, b)]
        by_count.append(lambda _, a, b, c: typed(a, b, c))
        return intrinsic(prefer_literal=True)(by_count[generate.__code__.co_argcount - 3])

    return decorate


def _pointer_to(element: Any) -> Any:
    kind = ir.IntType(element.bitwidth).as_pointer()
    return _primitive(lambda _: types.CPointer(element))(
        lambda builder, _, address: builder.inttoptr(address, kind)
    )


bytes_at, words_at, longs_at = map(_pointer_to, (types.int8, types.int32, types.int64))


@_primitive(lambda pointer, _: pointer)
def moved(builder: Any, _: Any, pointer: Any, elements: Any) -> Any:
    return builder.gep(pointer, [elements])


def _count(literal: Any, bits: int) -> _Vector | None:
    known = isinstance(literal, types.IntegerLiteral)
    return _Vector(bits, literal.literal_value) if known else None


def _address(builder: Any, pointer: Any, index: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), vector.as_pointer())


@_primitive(lambda pointer, _, count: _count(count, pointer.dtype.bitwidth))
def load(builder: Any, result: _Vector, pointer: Any, index: Any, count: Any) -> Any:
    return builder.load(_address(builder, pointer, index, result.llvm), align=1)


@_primitive(lambda *_: types.void)
def store(builder: Any, _: Any, pointer: Any, index: Any, vector: Any) -> None:
    """The lanes take the pointer's width."""
    vector = _resized(builder, vector, pointer.type.pointee.width)
    builder.store(vector, _address(builder, pointer, index, vector.type), align=1)


@_primitive(lambda vector, bits: _count(bits, 0) and _Vector(bits.literal_value, vector.count))
def widened(builder: Any, result: _Vector, vector: Any, bits: Any) -> Any:
    return _resized(builder, vector, result.bits)


@_primitive(lambda bits, count: _count(bits, 0) and _count(count, bits.literal_value))
def zeros(builder: Any, result: _Vector, bits: Any, count: Any) -> Any:
    return result.llvm(None)


@_primitive(lambda _, a, b: a if isinstance(a, _Vector) else b)
def where(builder: Any, result: _Vector, mask: Any, a: Any, b: Any) -> Any:
    return builder.select(mask, _spread(builder, a, result), _spread(builder, b, result))


@_primitive(lambda _: types.int64)
def mask_bits(builder: Any, _: Any, mask: Any) -> Any:
    """Lane i of a mask of 64 as bit i."""
    return builder.bitcast(mask, ir.IntType(64))


@_primitive(lambda _: types.int64)
def count_ones(builder: Any, _: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@_primitive(lambda _: types.int64)
def lowest_one(builder: Any, _: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set; 64 if none is."""
    return builder.cttz(bits, cgutils.false_bit)


@_primitive(lambda *_: types.void)
def prefetch(builder: Any, _: Any, pointer: Any, index: Any) -> None:
    address = builder.bitcast(builder.gep(pointer, [index]), cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0i8", ir.VoidType(), address, *map(cgutils.int32_t, (0, 3, 1)))


@_primitive(lambda _: types.int64)
def acquire(builder: Any, _: Any, counter: Any) -> Any:
    """Read a counter, and see all that the thread which `release`d it had written."""
    return builder.load_atomic(counter, "acquire", 8)


@_primitive(lambda *_: types.void)
def release(builder: Any, _: Any, counter: Any, value: Any) -> None:
    builder.store_atomic(value, counter, "release", 8)


@_primitive(lambda *_: types.boolean)
def take_turn(builder: Any, _: Any, counter: Any, turn: Any) -> Any:
    """Raise a counter by one if it is at ``turn``. Only one thread succeeds."""
    exchanged = builder.cmpxchg(counter, turn, builder.add(turn, turn.type(1)), "monotonic")
    return builder.extract_value(exchanged, 1)


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    compares = not instruction[0].isalpha()

    def typer(a: Any, b: Any) -> _Vector | None:
        vector = next((kind for kind in (a, b) if isinstance(kind, _Vector)), None)
        return _Vector(1, vector.count) if vector and compares else vector

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        like = next(kind for kind in signature.args if isinstance(kind, _Vector))
        a, b = (_spread(builder, value, like) for value in arguments)
        if compares:
            return builder.icmp_signed(instruction, a, b)
        return getattr(builder, instruction)(a, b)

    type_callable(function)(lambda _: typer)
    for pair in (_Vector, _Vector), (_Vector, types.Integer), (types.Integer, _Vector):
        lower_builtin(function, *pair)(generate)


for _function, _instruction in {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.and_: "and_",
    operator.lshift: "shl",
    operator.rshift: "ashr",
    operator.gt: ">",
    operator.ge: ">=",
    operator.lt: "<",
    operator.le: "<=",
    operator.ne: "!=",
}.items():
    _define_operator(_function, _instruction)
