"""Any multiplier over GF(2^m) as one that gives plain products."""

from amaranth import Module, Value

from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.binary.logic import reduce, times_constant
from amaranth_ecc.interfaces import Family, Multiplier, Recipe
from amaranth_ecc.model.fields import BinaryField


def build_multiplier(
    recipe: Recipe[Multiplier], field: BinaryField, family: Family, **offers: int
) -> Multiplier:
    """A multiplier that `plain_product` can use."""
    multiplier = recipe.build(field, family=family, **offers)
    multiplier._MustUse__silence = True  # pyright: ignore[reportAttributeAccessIssue]  # As its owner may be.
    if multiplier.limb_bits or multiplier.loadable:
        raise UsageError(f"{recipe.design.__name__} must take whole operands and have a fixed modulus here")
    return multiplier


def plain_product(m: Module, field: BinaryField, multiplier: Multiplier) -> Value:
    """The multiplier's output, reduced and with its scale undone.

    That takes one XOR a bit for each term of the scale. Montgomery's x^m is the tail of the modulus, so it
    is cheaper to undo at once than to keep values, and their squares, in the scaled domain.
    """
    return reduce(m, field, times_constant(multiplier.o.payload.product, field.reduce(multiplier.scale)))
