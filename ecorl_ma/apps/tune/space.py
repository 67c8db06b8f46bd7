"""The ranges of a search, and the candidate that a point in them stands for."""

import dataclasses
import json
import math
import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from ecorl_ma.core.context import Context
from ecorl_ma.registry import Plugin, resolve
from ecorl_ma.study.preflight import plugin_record, scratch
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.options import check_value, option_parameters, parse_options

Point = dict[str, Any]
"""For each option, a number in its range or the index of a choice."""

_FORMS = "write LOW..HIGH, or choices as A,B,…; in Python, also (low, high) or a list of choices"


@dataclass(frozen=True)
class Between:
    low: Any
    high: Any

    @property
    def values(self) -> Sequence[Any]:
        return self.low, self.high

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    @property
    def logarithmic(self) -> bool:
        return 0 < 10 * self.low <= self.high

    def distribution(self) -> BaseDistribution:
        kind = IntDistribution if self.whole else FloatDistribution
        return kind(self.low, self.high, log=self.logarithmic)

    def value(self, number: Any) -> Any:
        """With two digits that matter, since a spelling is there to be read."""
        scale = number if self.logarithmic else self.high - self.low
        return min(max(round(number, 2 - math.ceil(math.log10(scale))), self.low), self.high)

    def __str__(self) -> str:
        remarks = ", ".join(["whole numbers"] * self.whole + ["log scale"] * self.logarithmic)
        return f"{self.low} to {self.high}" + f" ({remarks})" * bool(remarks)


@dataclass(frozen=True)
class Choices:
    values: Sequence[Any]

    def distribution(self) -> BaseDistribution:
        return CategoricalDistribution(range(len(self.values)))

    def value(self, index: int) -> Any:
        return self.values[index]

    def __str__(self) -> str:
        return " or ".join(map(spelled, self.values))


class Space:
    """A plug-in's own ranges, but for the options that it was given, and then the user's.

    Attributes:
        ranges: By option.
    """

    def __init__(self, plugin: Plugin, context: Context, given: Mapping[str, Any]) -> None:
        self.plugin, self._context = plugin, context
        if not option_parameters(plugin.factory()):
            advice = ": pass its class, not an object" * bool(plugin.digest)
            raise InputError(f"{plugin} has no options to search{advice}")
        built = plugin.check(context)
        self._usual = plugin_record(plugin, built).options
        own = built.ranges(context) if callable(getattr(built, "ranges", None)) else {}
        own = {name: each for name, each in own.items() if name not in plugin.options}
        self.ranges = {name: self._range(name, each) for name, each in (own | {**given}).items()}
        if not self.ranges:
            raise InputError(
                f"{plugin} has nothing to search: give a range, as in --range OPTION=LOW..HIGH "
                '(in Python, ranges={"OPTION": (low, high)})'
            )
        for name in given:
            for value in self.ranges[name].values:
                self._check_usable(name, value)

    def at(self, point: Point) -> Plugin:
        """The plug-in with the options of `point`. `identity` may still refuse it."""
        return self._with({name: self.ranges[name].value(point[name]) for name in point})

    def identity(self, plugin: Plugin) -> object:
        """Equal for two spellings of the same arm. Raises `InputError` if the plug-in refuses."""
        record = plugin_record(plugin, scratch(plugin, self._context))
        return record.options, record.digests

    def _with(self, options: Mapping[str, Any]) -> Plugin:
        label = self.plugin.label
        start = re.search(r":(?=\s*[\w-]+\s*=)|:?$", label).start()  # type: ignore[union-attr]
        texts = parse_options(label[start + 1 :]) | {k: spelled(v) for k, v in options.items()}
        label = f"{label[:start]}:{','.join(f'{name}={text}' for name, text in texts.items())}"
        # From the text where that is enough, so that the spelling gives just this plug-in.
        values = {name: texts[name] if _is_plain(v) else v for name, v in options.items()}
        return dataclasses.replace(resolve(self.plugin.kind, self.plugin, values), label=label)

    def _range(self, name: str, given: Any) -> Between | Choices:
        try:
            values = _from_text(given) if isinstance(given, str) else given
            if not (isinstance(values, tuple | list) and len(values) > 1):
                raise InputError(_FORMS)
            checked = [self._with({name: value}).options[name] for value in values]
            return Choices(values) if isinstance(values, list) else self._between(name, checked)
        except InputError as error:
            raise InputError(f"the range {name}={given}: {error}") from error

    def _between(self, name: str, ends: list[Any]) -> Between:
        # A plug-in that reads its options late has left them as text.
        ends = [check_value(name, end, Any) for end in ends]
        if len(ends) != 2 or any(type(end) not in (int, float) for end in ends):
            raise InputError(f"it needs two numbers, of an option that takes one; {_FORMS}")
        if ends[0] >= ends[1]:
            raise InputError("its first end must be below its second")
        fractional = any(isinstance(number, float) for number in (*ends, self._usual.get(name)))
        return Between(*map(float, ends)) if fractional else Between(*ends)

    def _check_usable(self, name: str, value: Any) -> None:
        """A value that the plug-in refuses may yet fit beside another option's."""
        others = [{k: v} for k, each in self.ranges.items() if k != name for v in each.values]
        errors = []
        for other in [{}, *others]:
            try:
                scratch(self._with(other | {name: value}), self._context)
                return
            except InputError as error:
                errors.append(error)
        raise InputError(f"the range of {name}: {errors[0]}")


def _from_text(text: str) -> tuple[str, ...] | list[str]:
    if "..." in text:  # 0...5 could end at 5 or at 0.5
        raise InputError(_FORMS)
    if ".." in text and "/" not in text:
        return tuple(end.strip() for end in text.split(".."))
    return [choice.strip() for choice in re.split(r",(?![^[]*\])", text)]


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(type(item) in (int, float) for item in value)
    return isinstance(value, str | numbers.Real | None)


def spelled(value: Any) -> str:
    """An option's value, as it is typed."""
    if isinstance(value, list | tuple):
        items = ",".join(map(spelled, value))
        return f"[{items}]" if _is_plain(value) else items
    if isinstance(value, bool):
        return json.dumps(value)
    return str(getattr(value, "__name__", value))
