"""Formulas as data: straight-line text that can be evaluated over any algebra."""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from textwrap import dedent
from typing import Any

_OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
}


@dataclass(frozen=True)
class Formula:
    """Assignments such as ``t = (x + y)**2 - 2*z``, over ``+``, ``-``, ``*``, ``**`` and small integers.

    Calling a formula evaluates it with the operators of its arguments. Integers give the plain
    mathematics; a compiler's values record the operations instead.
    """

    source: str  # Whom the formula is due to.
    inputs: str
    outputs: str
    text: str

    @cached_property
    def _statements(self) -> list[ast.stmt]:
        return ast.parse(dedent(self.text)).body

    def __call__(self, *arguments: Any) -> tuple[Any, ...]:
        names = dict(zip(self.inputs.split(), arguments, strict=True))
        for statement in self._statements:
            match statement:
                case ast.Assign([ast.Name(target)], expression):
                    names[target] = _evaluate(expression, names)
                case _:
                    raise SyntaxError(f"Not an assignment: {ast.unparse(statement)}")
        return tuple(names[name] for name in self.outputs.split())


def _evaluate(expression: ast.expr, names: dict[str, Any]) -> Any:
    match expression:
        case ast.Name(name):
            return names[name]
        case ast.Constant(int(number)):
            return number
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(left, names), _evaluate(right, names))
        case _:
            raise SyntaxError(f"Not a field operation: {ast.unparse(expression)}")
