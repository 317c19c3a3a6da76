"""Point formulas over GF(p)."""

from collections.abc import Callable
from dataclasses import dataclass

from amaranth_ecc.microcode.formula import Formula
from amaranth_ecc.microcode.prime.inversion import divide
from amaranth_ecc.microcode.prime.ladder import Ladder
from amaranth_ecc.microcode.prime.ring import Element, Ring


@dataclass(frozen=True)
class PointLadder:
    """A ladder on y² = x³ + ax + b. It fails if it meets infinity."""

    start: Formula  # From P to the state of (P, 2P).
    ladder: Ladder
    finish: Callable[[Ring, list[Element], Element, Element, Element], tuple[Element, Element]]


CURVE_EQUATION = Formula("SEC 1", "x y a b", "excess", "excess = (x**2 + a)*x + b - y**2")

_HAMBURG = "Hamburg, Faster Montgomery and double-add ladders for short Weierstrass curves, 2020"

# The state is the line through P, Q = R0 and R = −R1, in either order, for an unknown Z:
# u = (xQ − xP)Z², v = (xR − xP)Z², s = 2·yQ·Z³, s + r = 2·yR·Z³, g = (u − v)² and w = 2·slope·Z.
_LINE_START = Formula(
    _HAMBURG,
    "x y a zero",
    "u v g s r w",
    """
    m = 3*x**2 + a
    c = (2*y)**2
    u = zero
    v = m**2 - 3*(x*c)
    g = v**2
    s = c**2
    w = 2*m
    r = w*v
    """,
)

# Hamburg's eleven products, regrouped so that one addition stands between two of the three levels.
_LINE_STEP = Formula(
    _HAMBURG,
    "u s v t g w",
    "u v g s r w",
    """
    U = u*g;  V = v*g;  L = s*t;  H = t**2
    J = V - L
    W = H*(U - L)
    u = H*L
    D = V*J + W
    v = D + u
    g = D**2
    s = (J*L + W)*H
    w = J + V - H
    r = w*D
    """,
)

# With Z doubled, the slope is w/Z. The line's three points then give X = 3·xP·Z², Y = yP·Z³ and
# A = (3·xP² + a)·Z⁴; `reach` is (xQ − xP)·Z². This holds for Q = R too, where the line is a tangent.
_LINE_FACTS = Formula(
    _HAMBURG,
    "u s v w",
    "reach X Y A",
    """
    reach = 4*u
    other = 4*v
    X = w**2 - reach - other
    Y = 4*(s - w*u)
    A = reach*other + 2*(w*Y)
    """,
)
_LINE_POINT = Formula(_HAMBURG, "x y w reach z", "x y", "run = reach*z**2;  x = x + run;  y = y + (w*z)*run")


def _finish_line(
    ring: Ring, line: list[Element], x: Element, y: Element, a: Element
) -> tuple[Element, Element]:
    u, s, v, _t, _g, w = line
    reach, big_x, big_y, big_a = _LINE_FACTS(u, s, v, w)
    # 1/Z is y·X/(3x·Y). For x = 0 it is a·Y/(y·A): such a point has order 3 if a = 0, so a is not.
    on_axis = ring.is_zero(x)
    numerator = ring.select(on_axis, a, y) * ring.select(on_axis, big_y, big_x)
    denominator = ring.select(on_axis, y, 3 * x) * ring.select(on_axis, big_a, big_y)
    x, y = _LINE_POINT(x, y, w, reach, divide(ring, numerator, denominator))
    return x, y


LINE_LADDER = PointLadder(
    _LINE_START,
    Ladder(2, Formula(_HAMBURG, "u v g s r w", "u s v t g w", "t = s + r"), _LINE_STEP),
    _finish_line,
)

_CO_Z = "Goundar, Joye and Miyaji's co-Z operations, as in Javeed, El-Moursy and Gregg, 2023"

# The state is a ZADDU that lacks its last two products, which fill the next bit's first round.
_CO_Z_START = Formula(
    _CO_Z,
    "x y a zero",
    "E1 E2 Q Y1 dy Z",
    """
    yy = y**2
    Z = 2*y
    dy = 3*x**2 + a
    E1 = (4*x)*yy
    E2 = E1 - yy
    Q = dy**2 - yy
    Y1 = 8*yy
    """,
)
_CO_Z_SETTLE = Formula(
    _CO_Z,
    "E1 E2 Q Y1 dy Z",
    "E1 D X Y Z",
    "X = Q - E1 - E2;  D = Y1*(E1 - E2);  Y = dy*(E1 - X) - D",
)
_CO_Z_STEP = Formula(
    _CO_Z,
    "X2 Y2 X1 Y1 Z",
    "E1 E2 Q Ys dy Z",
    """
    dx = X1 - X2;  dy = Y1 - Y2;  sy = Y1 + Y2
    B = dx**2;  Z = Z*dx
    E1 = X1*B;  E2 = X2*B;  S = dy**2;  T = sy**2
    E = E1 + E2;  Xs = S - E;  Xd = T - E;  dx = S - T
    D = Y1*(E1 - E2);  Ms = dy*(E1 - Xs);  Md = sy*(E1 - Xd);  B = dx**2
    Ys = Ms - D;  dy = Ms - Md
    E1 = Xs*B;  E2 = Xd*B;  Q = dy**2;  Z = Z*dx
    """,
)


def _finish_co_z(ring: Ring, pair: list[Element], *_: Element) -> tuple[Element, Element]:
    x, y, *_other, z = pair
    inverse = divide(ring, ring.one, z)
    square = inverse**2
    return x * square, y * inverse * square


CO_Z_LADDER = PointLadder(_CO_Z_START, Ladder(2, _CO_Z_SETTLE, _CO_Z_STEP), _finish_co_z)

X_ONLY_LADDER = Ladder(
    2,
    Formula("RFC 7748", "x3 z3 x2 z2", "C D A B", "A = x2 + z2;  B = x2 - z2;  C = x3 + z3;  D = x3 - z3"),
    Formula(
        "RFC 7748",
        "C D A B u a24",
        "x3 z3 x2 z2",
        """
        AA = A**2;  BB = B**2;  DA = D*A;  CB = C*B
        E = AA - BB
        x2 = AA*BB
        z2 = E*(AA + a24*E)
        x3 = (DA + CB)**2
        z3 = u*(DA - CB)**2
        """,
    ),
)
