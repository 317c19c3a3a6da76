"""Programs over GF(2^m) as data: register transfers with no branch.

Addition and squaring are both linear, so all that is not a product is a `Sum` of `Term`s. The text is:

    A = B = (x + y) * Z**2 + Xa    a product, an addend or both, into one register or more
    A = B * C + x @ Z              ``@`` is a product on a second multiplier
    A = (X if swap else Z**4)      a flag chooses the terms; 0 is the empty sum
    invalid |= nonzero(A)          a flag collects a test: zero, nonzero or trace
    next_bit()                     sets the flags ``bit`` (the scalar's, from the top) and ``swap`` (changed)

A name that is never assigned is an input or a constant. Statements take effect in order.
"""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from textwrap import dedent
from typing import NamedTuple

Condition = tuple[tuple[str, bool], ...]  # The flags, and the value that each must have.
SCALAR_FLAGS = ("bit", "swap")


class Term(NamedTuple):
    """``source``, squared ``squarings`` times, if ``when`` holds; otherwise zero."""

    source: str
    squarings: int = 0
    when: Condition = ()

    def within(self, outer: "Term") -> "Term":
        """What ``outer`` comes to if its source is this term."""
        return Term(self.source, self.squarings + outer.squarings, tuple(sorted({*self.when, *outer.when})))


Sum = tuple[Term, ...]


class Product(NamedTuple):
    left: Sum
    right: Sum
    unit: int = 0


@dataclass(frozen=True)
class Assign:
    targets: tuple[str, ...]
    addend: Sum = ()
    products: tuple[Product, ...] = ()


@dataclass(frozen=True)
class Check:
    flag: str
    test: str
    source: str


@dataclass(frozen=True)
class NextBit:
    pass


Statement = Assign | Check | NextBit


class Block(NamedTuple):
    statements: tuple[Statement, ...]
    repeat: int = 1


@dataclass(frozen=True)
class Program:
    """``blocks`` leave their results in the registers ``results``. Those in ``stored`` share one memory."""

    blocks: list[Block]
    results: tuple[str, ...]
    constants: Mapping[str, int]
    stored: frozenset[str] = field(default_factory=frozenset)


def block(text: str, repeat: int = 1) -> Block:
    """The statements in ``text``, run ``repeat`` times."""
    return Block(tuple(map(_statement, ast.parse(dedent(text)).body)), repeat)


def joined(blocks: list[Block]) -> Iterator[Block]:
    """The same statements in the fewest blocks, so that they can overlap."""
    straight: list[Statement] = []
    for statements, repeat in blocks:
        if repeat > 1:
            if straight:
                yield Block(tuple(straight))
            yield Block(statements, repeat)
            straight = []
        elif repeat:
            straight += statements
    if straight:
        yield Block(tuple(straight))


def _statement(node: ast.stmt) -> Statement:
    match node:
        case ast.Assign(targets, value):
            parts = list(_addends(value))
            products = tuple(filter(None, map(_product, parts)))
            addend = tuple(term for part in parts if not _product(part) for term in _sum(part))
            return Assign(tuple(map(ast.unparse, targets)), addend, products)
        case ast.AugAssign(ast.Name(flag), ast.BitOr(), ast.Call(ast.Name(test), [ast.Name(source)])):
            return Check(flag, test, source)
        case ast.Expr(ast.Call(ast.Name("next_bit"), [])):
            return NextBit()
        case _:
            raise SyntaxError(f"Not a register transfer: {ast.unparse(node)}")


def _addends(node: ast.expr) -> Iterator[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        yield from _addends(node.left)
        yield from _addends(node.right)
    else:
        yield node


def _product(node: ast.expr) -> Product | None:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.MatMult):
        return Product(_sum(node.left), _sum(node.right), unit=int(isinstance(node.op, ast.MatMult)))
    return None


def _sum(node: ast.expr) -> Sum:
    match node:
        case ast.Constant(0):
            return ()
        case ast.Name(name):
            return (Term(name),)
        case ast.BinOp(left, ast.Add(), right):
            return _sum(left) + _sum(right)
        case ast.BinOp(base, ast.Pow(), ast.Constant(int(power))) if power.bit_count() == 1:
            return tuple(term.within(Term("", power.bit_length() - 1)) for term in _sum(base))
        case ast.IfExp(ast.Name(flag), chosen, other):
            cases = ((True, chosen), (False, other))
            return tuple(t.within(Term("", 0, ((flag, value),))) for value, side in cases for t in _sum(side))
        case _:
            raise SyntaxError(f"Not linear: {ast.unparse(node)}")
