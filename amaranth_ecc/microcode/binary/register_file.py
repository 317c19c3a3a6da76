"""Rewriting a program for a datapath with one accumulator and a register file.

A serial multiplier leaves many idle cycles. Spending them on additions and squarings, one at a time,
replaces all the program's registers and multiplexers with a small memory and a single squarer.
"""

from amaranth_ecc.microcode.binary.program import (
    Assign,
    Block,
    Check,
    Product,
    Program,
    Statement,
    Sum,
    Term,
    joined,
)
from amaranth_ecc.microcode.binary.timing import writes

READ = "read"  # The register that the memory is read into.
_ACCUMULATOR, _ARRIVING = "accumulator", "arriving"
_OPERAND, _PARKED = "operand", "parked"  # Two more words of the memory.


def with_register_file(program: Program) -> Program:
    """The same program with its registers in a memory. It has two results, and uses one multiplier."""
    assignments = (s for part in program.blocks for s in part.statements if isinstance(s, Assign))
    stored = frozenset({_OPERAND, _PARKED, *(name for s in assignments for name in s.targets)})
    rewriter = _Rewriter(program, stored)
    blocks = [rewritten for part in joined(program.blocks) for rewritten in rewriter.rewrite(part)]
    first, second = program.results
    results = (_move(READ, second), _move(_ACCUMULATOR, READ), _move(READ, first))
    return Program([*blocks, Block(results)], (READ, _ACCUMULATOR), program.constants, stored)


def _move(target: str, source: str) -> Assign:
    return Assign((target,), (Term(source),))


def _names(terms: Sum) -> set[str]:
    return {name for term in terms for name in (term.source, *(flag for flag, _ in term.when))}


class _Rewriter:
    """Puts off storing a product until the next one's operands are ready, to keep the multiplier busy."""

    def __init__(self, program: Program, stored: frozenset[str]) -> None:
        self._constants, self._stored = program.constants, stored
        self._out: list[Statement] = []
        self._in_flight: Assign | None = None

    def rewrite(self, part: Block) -> list[Block]:
        match part.statements:
            case [Assign([name], [first, *rest], ())] if first.source == name and part.repeat > 1:
                if all(term.source != name and term.squarings < first.squarings for term in rest):
                    return self._rewrite_run(name, (first._replace(source=_ACCUMULATOR), *rest), part.repeat)
            case _:
                pass
        for statement in part.statements:
            self._rewrite(self._simplified(statement))
        self._land()
        return [self._take(part.repeat)]

    def _rewrite_run(self, name: str, terms: Sum, repeat: int) -> list[Block]:
        """A loop of squarings stays in the accumulator."""
        self._accumulate((Term(name),))
        load = self._take(1)
        self._accumulate(terms)
        return [load, self._take(repeat), Block((_move(name, _ACCUMULATOR),))]

    def _take(self, repeat: int) -> Block:
        statements, self._out = self._out, []
        return Block(tuple(statements), repeat)

    def _simplified(self, statement: Statement) -> Statement:
        """A product with the constant 1 is a sum."""
        if isinstance(statement, Assign) and statement.products:
            [(left, right, _)] = statement.products
            for factor, other in ((left, right), (right, left)):
                if len(factor) == 1 and not factor[0].when and self._constants.get(factor[0].source) == 1:
                    return Assign(statement.targets, other + statement.addend)
        return statement

    def _rewrite(self, statement: Statement) -> None:
        if isinstance(statement, Assign) and statement.products:
            [(left, right, _)] = statement.products
            self._wait_for(reads=_names(left + right), written=set())
            self._multiply(left, right)
            self._in_flight = statement
        elif isinstance(statement, Assign):
            self._wait_for(reads=_names(statement.addend), written=set(statement.targets))
            self._assign(statement)
        elif isinstance(statement, Check):
            self._wait_for(reads={statement.source}, written={statement.flag})
            self._out += [_move(READ, statement.source), Check(statement.flag, statement.test, READ)]
        else:
            self._wait_for(reads=set(), written=set(writes(statement)))
            self._out.append(statement)

    def _wait_for(self, *, reads: set[str], written: set[str]) -> None:
        pending = self._in_flight
        if pending and ((reads | written) & set(pending.targets) or written & _names(pending.addend)):
            self._land()

    def _land(self, meanwhile: Statement | None = None) -> None:
        """Store the product in flight, run ``meanwhile``, and then add the addend and make any copies."""
        pending, self._in_flight = self._in_flight, None
        rest = None
        if pending:
            home, *copies = (_PARKED, *pending.targets) if pending.addend else pending.targets
            self._out.append(_move(home, _ARRIVING))
            rest = Assign(tuple(copies), (Term(home), *pending.addend))
        if meanwhile:
            self._out.append(meanwhile)
        if rest and rest.targets:
            self._assign(rest)

    def _multiply(self, left: Sum, right: Sum) -> None:
        if self._is_word(left):
            left, right = right, left
        if not self._is_word(right):
            self._assign(Assign((_OPERAND,), right))
            right = (Term(_OPERAND),)
        self._accumulate(left)
        self._out.append(_move(READ, right[0].source))
        self._land(meanwhile=Assign((_ARRIVING,), (), (Product((Term(_ACCUMULATOR),), (Term(READ),)),)))

    def _is_word(self, terms: Sum) -> bool:
        return len(terms) == 1 and terms[0] == Term(terms[0].source) and terms[0].source in self._stored

    def _assign(self, statement: Assign) -> None:
        self._accumulate(statement.addend)
        self._out += [_move(name, _ACCUMULATOR) for name in statement.targets]

    def _accumulate(self, terms: Sum) -> None:
        """Horner's rule in squarings: a cycle can square the accumulator and add one word of memory."""
        terms = tuple(term for term in terms if self._constants.get(term.source) != 0)
        kept: Sum = ()
        for level in range(max((term.squarings for term in terms), default=0), -1, -1):
            here = [term._replace(squarings=0) for term in terms if term.squarings == level]
            kept += tuple(term for term in here if term.source not in self._stored)
            words = [term for term in here if term.source in self._stored]
            for word in words:
                self._out += [
                    _move(READ, word.source),
                    Assign((_ACCUMULATOR,), (*kept, word._replace(source=READ))),
                ]
                kept = (Term(_ACCUMULATOR),)
            if kept != (Term(_ACCUMULATOR),):
                self._out.append(Assign((_ACCUMULATOR,), kept))
            kept = (Term(_ACCUMULATOR, 1),)
