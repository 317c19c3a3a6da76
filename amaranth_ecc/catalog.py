"""From the name of a design to its class and parameters.

A design is written ``NAME`` or ``NAME:key=value,key=value``. ``NAME`` is one of ours, ``file.py:Class``,
``module:Class``, ``file.v[:Top]`` or an entry point of the group ``amaranth_ecc.designs``. A parameter can
be a design itself, with its own parameters: ``compact:multiplier=montgomery-lut,multiplier.radix=4``.
"""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType, NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin
from zlib import crc32

from amaranth_ecc.errors import UsageError, unknown
from amaranth_ecc.interfaces import Family, Multiplier, Processor, Recipe, arguments_of
from amaranth_ecc.model.curves import BinaryCurve, Curve, MontgomeryCurve, PrimeCurve
from amaranth_ecc.model.fields import BinaryField, PrimeField

Kind = Literal["multiplier", "adder", "processor"]
Value = int | bool | str | None

# Modules are relative to this package, and are imported only when their design is asked for.
DESIGNS = {
    "normal": "field.prime.normal:Normal",
    "booth2": "field.prime.booth:Booth2",
    "booth4": "field.prime.booth:Booth4",
    "moore": "field.prime.moore:Moore",
    "interleaved": "field.prime.interleaved:Interleaved",
    "interleaved-booth4": "field.prime.interleaved_booth4:InterleavedBooth4",
    "montgomery": "field.prime.montgomery:Montgomery",
    "montgomery-lut": "field.prime.montgomery_lut:MontgomeryLut",
    "montgomery-dsp": "field.prime.montgomery_dsp:MontgomeryDsp",
    "montgomery-serial": "field.prime.montgomery_serial:MontgomerySerial",
    "gf2-interleaved": "field.binary.interleaved:InterleavedMultiplier",
    "gf2-montgomery": "field.binary.montgomery:MontgomeryMultiplier",
    "gf2-parallel": "field.binary.parallel:ParallelMultiplier",
    "gf2-karatsuba": "field.binary.karatsuba:KaratsubaMultiplier",
    "addsub": "field.prime.addsub:AddSub",
    "javeed2023": "cores.javeed2023:Javeed2023",
    "abdulhadi2020": "cores.binary.abdulhadi2020:AbdulHadi2020",
    "li2021-6cc": "cores.binary.li2021:Li6cc",
    "li2021-6cc6cc": "cores.binary.li2021:Li6cc6cc",
    "li2021-6cc4cc": "cores.binary.li2021:Li6cc4cc",
    "hossain2017": "cores.binary.hossain2017:Hossain2017",
    "tiny": "cores.tiny:Tiny",
    "compact": "cores.compact:Compact",
    "fast": "cores.fast:Fast",
    "gf2-compact": "cores.binary.compact:Gf2Compact",
    "gf2-fast": "cores.binary.fast:Gf2Fast",
}
ENTRY_POINTS = "amaranth_ecc.designs"
FOREIGN_FILE = re.compile(r"(.+\.(?:v|sv|il))(?::(.+))?")  # The file, and perhaps its top module.
LONGEST_NAME = 1000
LARGEST_PARAMETER = 100_000

_SUBJECTS: dict[type, str] = {
    PrimeField: "prime fields",
    BinaryField: "binary fields",
    PrimeCurve: "short Weierstrass curves over prime fields",
    BinaryCurve: "binary curves",
    MontgomeryCurve: "Montgomery curves",
}
_TRUTH = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


@dataclass(frozen=True)
class Design:
    """A class with its parameters. ``base`` is its name without them."""

    base: str
    recipe: Recipe[Any]
    nested: Mapping[str, Design]
    settings: Mapping[str, str]  # The parameters that differ from the defaults, as text.

    @property
    def name(self) -> str:
        """The canonical name: equal designs have equal names."""
        settings = ",".join(f"{key}={value}" for key, value in sorted(self.settings.items()))
        return f"{self.base}:{settings}" if settings else self.base

    @property
    def kind(self) -> Kind:
        if issubclass(self.recipe.design, Processor):
            return "processor"
        return "multiplier" if issubclass(self.recipe.design, Multiplier) else "adder"

    @property
    def summary(self) -> str:
        return inspect.cleandoc(self.recipe.design.__doc__ or "").partition("\n")[0]

    @property
    def built_in(self) -> bool:
        """Whether this design and all its parts are the package's own."""
        return self.base in DESIGNS and all(part.built_in for part in self.nested.values())

    @property
    def subjects(self) -> tuple[type, ...]:
        """The types of field or curve that the design takes."""
        annotation = _arguments(self.recipe.design)[0].annotation
        return (object,) if annotation is inspect.Parameter.empty else _alternatives(annotation)

    def accepts(self, curve: Curve) -> bool:
        subject = curve if self.kind == "processor" else curve.field
        return isinstance(subject, self.subjects) and all(d.accepts(curve) for d in self.nested.values())

    def require(self, curve: Curve) -> None:
        """Refuse a curve of the wrong kind, with the reason."""
        if not isinstance(curve if self.kind == "processor" else curve.field, self.subjects):
            takes = " and ".join(text for kind, text in _SUBJECTS.items() if issubclass(kind, self.subjects))
            raise UsageError(
                f"{self.base} is for {takes}; {curve.name} is among the {_SUBJECTS[type(curve)]}"
            )
        for part in self.nested.values():
            part.require(curve)

    def build(self, curve: Curve, family: Family = "ecp5") -> Any:
        """The Amaranth component, not yet elaborated."""
        self.require(curve)
        component = self.recipe.build(curve if self.kind == "processor" else curve.field, family=family)
        component._MustUse__silence = True  # It may be built only to be asked what it declares.
        return component

    def has(self, key: str) -> bool:
        """Whether the design has this parameter."""
        return key in _parameters(self.recipe.design)

    def updated(self, **values: Value) -> Design:
        """The same design with some parameters set."""
        return _configure(self.base, Recipe(self.recipe.design), {**self.settings, **_texts(values)})

    def parameters(self, component: object = None) -> dict[str, Value]:
        """Every parameter, nested ones too; with the ``component``, also the values that it chose itself."""
        return dict(self._values(component))

    def _values(self, component: object) -> Iterator[tuple[str, Value]]:
        for key, parameter in _parameters(self.recipe.design).items():
            value = self.recipe.parameters.get(key, parameter.default)
            chosen = getattr(component, key, None)
            part = self.nested.get(key)
            if part is None and isinstance(chosen, Recipe):
                part = _configure(_name_of(chosen.design), chosen, {})
            if part is not None:
                yield key, part.base
                unit = chosen if isinstance(chosen, part.recipe.design) else None
                yield from ((f"{key}.{name}", inner) for name, inner in part._values(unit))
            elif value is None and isinstance(chosen, Curve):
                yield key, chosen.name
            else:
                yield key, chosen if value is None and isinstance(chosen, int | str) else value


def resolve(text: str | Design) -> Design:
    """The design that ``text`` names. Nothing is constructed yet."""
    if isinstance(text, Design):
        return text
    name, settings = split(text)
    base, design = _find(name)
    return _configure(base, Recipe(design), settings)


def split(text: str) -> tuple[str, dict[str, str]]:
    """The name in ``text`` and its parameters, as they are written."""
    if len(text) > LONGEST_NAME:
        raise UsageError(f"A design's name and parameters can be {LONGEST_NAME} characters long at most")
    if "=" not in text:
        return text.strip().removesuffix(":"), {}
    name, colon, _ = text.partition("=")[0].rpartition(":")
    if not colon:
        raise UsageError(f"Write a design's parameters as NAME:key=value,key=value, not {text[:60]!r}")
    settings: dict[str, str] = {}
    for item in filter(str.strip, text[len(name) + 1 :].split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        key = key.lower().replace("-", "_")
        if not (key and equals and value):
            raise UsageError(f"Write each parameter as key=value, not {item.strip()[:60]!r}")
        if settings.setdefault(key, value) != value:
            raise UsageError(f"Parameter {key!r} is given twice")
    return name.strip(), settings


def names() -> list[str]:
    """The built-in designs, then those that other installed packages offer."""
    return [*DESIGNS, *(name for name in _entry_points() if name not in DESIGNS)]


def _entry_points() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group=ENTRY_POINTS)}


def _find(name: str) -> tuple[str, type]:
    spelling = name.lower().replace("_", "-")
    if spelling in DESIGNS:
        module, _, attribute = DESIGNS[spelling].partition(":")
        return spelling, getattr(import_module(f"amaranth_ecc.{module}"), attribute)
    if foreign := FOREIGN_FILE.fullmatch(name):
        return name, import_module("amaranth_ecc.foreign").load(Path(foreign[1]).expanduser(), foreign[2])
    source, colon, attribute = (_entry_points().get(name) or name).rpartition(":")
    if name.endswith(".py"):
        raise UsageError(f"Name the class too, as in {name + ':MyMultiplier'!r}")
    if source.lower() in DESIGNS:
        raise UsageError(f"Write each parameter as key=value, not {attribute[:60]!r}")
    if not colon:
        raise unknown("design", name, names())
    offered = {
        key: value
        for key, value in vars(load_module(source)).items()
        if isinstance(value, type) and issubclass(value, Multiplier | Processor)
        if value not in (Multiplier, Processor)
    }
    if attribute not in offered:
        raise unknown(f"Multiplier or Processor class in {source!r}:", attribute, offered)
    return name, offered[attribute]


def load_module(source: str) -> object:
    """Run a user's module. Whatever goes wrong in it is theirs to mend, so it becomes one line."""
    try:
        if not source.endswith(".py"):
            return import_module(source)
        path = Path(source).expanduser().resolve(strict=True)
        name = f"{path.stem}_{crc32(bytes(path)):08x}"
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # Like a script, it may import its neighbours.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        reason = " ".join(str(error).split())
        raise UsageError(f"Cannot load {source[:200]!r}: {type(error).__name__}: {reason}") from error
    return module


def _name_of(design: type) -> str:
    target = f"{design.__module__}:{design.__qualname__}"
    return next((name for name, ours in DESIGNS.items() if target == f"amaranth_ecc.{ours}"), target)


def _arguments(design: type) -> list[inspect.Parameter]:
    return arguments_of(design, eval_str=True)


def _parameters(design: type) -> dict[str, inspect.Parameter]:
    named = (p for p in _arguments(design)[1:] if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD))
    return {parameter.name: parameter for parameter in named if parameter.name != "family"}


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {key: value if isinstance(value, str) else str(value).lower() for key, value in values.items()}


def _configure(base: str, start: Recipe[Any], texts: Mapping[str, str]) -> Design:
    """Apply ``texts`` to ``start``, whose own parameters count as the defaults."""
    parameters = _parameters(start.design)
    for key in texts:
        head, dot, _ = key.partition(".")
        if head not in parameters or (dot and not _nested_type(parameters[head])):
            raise _unknown_parameter(base, start, key)

    values, nested, settings = dict(start.parameters), {}, {}
    for key, parameter in parameters.items():
        default = values.get(key, parameter.default)
        if _nested_type(parameter):
            inner = {k.removeprefix(f"{key}."): text for k, text in texts.items() if k.startswith(f"{key}.")}
            if part := _configure_part(parameter, default, texts.get(key), inner):
                nested[key], values[key] = part, part.recipe
                if not (isinstance(default, Recipe) and default.design is part.recipe.design):
                    settings[key] = part.base
                settings |= {f"{key}.{name}": text for name, text in part.settings.items()}
        elif key in texts:
            value = _coerce(parameter, texts[key])
            if value != default:
                values[key] = value
                settings |= _texts({key: value})
        elif default is parameter.empty:
            raise UsageError(f"{base} needs a value for its parameter {key}")
    return Design(base, Recipe(start.design, values), nested, settings)


def _unknown_parameter(base: str, start: Recipe[Any], key: str) -> UsageError:
    parameters = _parameters(start.design)
    for name, parameter in parameters.items():
        part = start.parameters.get(name, parameter.default)
        if isinstance(part, Recipe) and key in _parameters(part.design):
            return UsageError(f"Unknown {base} parameter {key!r}; did you mean '{name}.{key}'?")
    return unknown(f"{base} parameter", key, parameters)


def _nested_type(parameter: inspect.Parameter) -> type | None:
    recipes = (kind for kind in _alternatives(parameter.annotation) if get_origin(kind) is Recipe)
    return next((get_args(recipe)[0] for recipe in recipes), None)


def _configure_part(
    parameter: inspect.Parameter, default: object, text: str | None, inner: dict[str, str]
) -> Design | None:
    if text is None:
        if isinstance(default, Recipe):
            return _configure(_name_of(default.design), default, inner)
        if inner:
            raise UsageError(f"Name the {parameter.name} too, to set {parameter.name}.{next(iter(inner))}")
        return None
    name, own = split(text)
    base, design = _find(name)
    if not issubclass(design, _nested_type(parameter) or object):
        raise UsageError(f"{base} cannot serve as a {parameter.name}")
    same = isinstance(default, Recipe) and default.design is design
    return _configure(base, default if same and isinstance(default, Recipe) else Recipe(design), own | inner)


def _coerce(parameter: inspect.Parameter, text: str) -> Value:
    annotation = type(parameter.default) if parameter.annotation is parameter.empty else parameter.annotation
    word, expected = text.lower(), []
    for kind in sorted(_alternatives(annotation), key=lambda kind: kind is str):
        if kind is NoneType:
            if word in ("none", "auto"):
                return None
        elif kind is bool:
            if word in _TRUTH:
                return _TRUTH[word]
            expected.append("true or false")
        elif kind is int:
            try:
                number = int(word, 16 if word.startswith("0x") else 10)
                if abs(number) <= LARGEST_PARAMETER:
                    return number
            except ValueError:
                pass
            expected.append(f"a whole number up to {LARGEST_PARAMETER}")
        elif get_origin(kind) is Literal:
            choices = {str(choice).lower(): choice for choice in get_args(kind)}
            if word in choices:
                return choices[word]
            expected.append(" or ".join(choices))
        else:
            return text
    raise UsageError(f"Parameter {parameter.name} must be {' or '.join(expected)}, not {text[:60]!r}")
