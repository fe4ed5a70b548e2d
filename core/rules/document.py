"""Rules to and from the plain form that TOML files and the database both hold."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any, Literal

import msgspec

from slicewise.core.errors import SlicewiseError, file_error
from slicewise.core.readers.source import Source
from slicewise.core.rules import SAFEGUARD_WIDTH, AcceptedLoss, Limit, Margin, Rules
from slicewise.core.rules.domain import Domain
from slicewise.core.rules.notation import read_condition, read_level, written, written_level

_MOST_BYTES = 20 * 1024**2
_KEYS = (
    "The keys are margin, group_by, exact, samples, slice_by, required, reference, safeguards and "
    "safeguard_width; the tables are cases, must_pass, margins, limits, accepted and coverage. "
    "Plain keys go above the first table."
)


class _Strict(msgspec.Struct, forbid_unknown_fields=True):
    """A misspelt key would otherwise switch a rule off unseen."""


class _Margin(_Strict):
    metric: str
    margin: float
    slice: str | None = None


class _Limit(_Strict):
    metric: str
    least: float | None = None
    most: float | None = None
    slice: str | None = None


class _Accepted(_Strict):
    metric: str
    baseline: float
    candidate: float
    reason: str
    slice: str | None = None


class _Coverage(_Strict):
    values: dict[str, list[Any]]
    combine: list[list[str]] = []
    skip: list[dict[str, Any]] = []
    weakness: float = 0.1
    required: bool = False


class _Document(_Strict):
    margin: float = 0.01
    group_by: Annotated[str, msgspec.Meta(min_length=1)] | None = None
    exact: bool | None = None
    samples: Literal["all", "cases"] = "all"
    slice_by: list[str | list[str]] = []
    required: list[str] = []
    reference: list[str] = []
    cases: dict[str, dict[str, Any]] = {}
    must_pass: dict[str, dict[str, Any]] = {}
    margins: list[_Margin] = []
    limits: list[_Limit] = []
    coverage: _Coverage | None = None
    safeguards: bool = True
    safeguard_width: float = SAFEGUARD_WIDTH
    accepted: list[_Accepted] = []


def read_rules(source: Source) -> Rules:
    if source.folder is not None or len(source.data) > _MOST_BYTES:
        raise file_error(source.name, f"Rules are one TOML file of up to {_MOST_BYTES >> 20} MB.")
    text = source.utf8.decode().replace("\r\n", "\n").replace("\r", "\n")
    try:
        if not (document := tomllib.loads(text)):
            raise SlicewiseError("It holds no rule. Write at least one, such as margin = 0.01.")
        return from_document(document)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise file_error(source.name, f"It is not valid TOML: {error}.") from None
    except SlicewiseError as error:
        raise file_error(source.name, str(error)) from None


def from_document(document: Mapping[str, Any]) -> Rules:
    try:
        read = msgspec.convert(document, _Document)
    except msgspec.ValidationError as error:
        finding = str(error).replace("Object contains unknown field", "There is no key")
        finding = finding.replace("Object missing required field", "It lacks the key")
        remedy = f" {_KEYS}" if finding.startswith("There is no") else ""
        raise SlicewiseError(
            f"{finding.replace('`$.', '`').replace(' - at', ' at')}.{remedy}"
        ) from None
    parts: dict[str, Any] = {
        "cases": {name: read_condition(name, each) for name, each in read.cases.items()},
        "must_pass": {name: read_condition(name, each) for name, each in read.must_pass.items()},
        "margins": tuple(Margin(**msgspec.structs.asdict(each)) for each in read.margins),
        "limits": tuple(Limit(**msgspec.structs.asdict(each)) for each in read.limits),
        "accepted": tuple(AcceptedLoss(**msgspec.structs.asdict(each)) for each in read.accepted),
        "coverage": read.coverage and _domain(read.coverage),
    }
    return Rules(**msgspec.structs.asdict(read) | parts)


def _domain(read: _Coverage) -> Domain:
    return Domain(
        values={name: [read_level(name, v) for v in each] for name, each in read.values.items()},
        combine=read.combine,
        skip=[{name: read_level(name, v) for name, v in each.items()} for each in read.skip],
        weakness=read.weakness,
        required=read.required,
    )


def as_document(rules: Rules) -> dict[str, Any]:
    width = float(rules.safeguard_width)
    document = _stated(
        margin=float(rules.margin),
        group_by=rules.group_by,
        exact=rules.exact,
        samples="cases" if rules.samples == "cases" else None,
        slice_by=[each[0] if len(each) == 1 else list(each) for each in rules.slice_by],
        required=list(rules.required),
        reference=list(rules.reference),
        safeguard_width=None if width == SAFEGUARD_WIDTH else width,
        cases={name: written(each) for name, each in rules.cases.items()},
        must_pass={name: written(each) for name, each in rules.must_pass.items()},
        margins=[_stated(**_in_floats(asdict(each))) for each in rules.margins],
        limits=[_stated(**_in_floats(asdict(each))) for each in rules.limits],
        accepted=[_stated(**_in_floats(asdict(each))) for each in rules.accepted],
        coverage=rules.coverage and _coverage(rules.coverage),
    )
    switches = {"exact": rules.exact, "safeguards": rules.safeguards}
    return document | {name: False for name, is_on in switches.items() if is_on is False}


def _coverage(domain: Domain) -> dict[str, Any]:
    return _stated(
        weakness=float(domain.weakness),
        required=domain.required,
        combine=[list(each) for each in domain.combine],
        skip=[{name: written_level(v) for name, v in each.items()} for each in domain.skip],
        values={name: list(map(written_level, each)) for name, each in domain.values.items()},
    )


def _in_floats(fields: dict[str, Any]) -> dict[str, Any]:
    return {k: v if v is None or isinstance(v, str) else float(v) for k, v in fields.items()}


def _stated(**fields: Any) -> dict[str, Any]:
    """Leave out what is empty or off. A zero is stated."""
    return {key: value for key, value in fields.items() if value or isinstance(value, float)}


def as_toml(document: Mapping[str, Any]) -> str:
    """
    >>> print(as_toml({"cases": {"At night": {"where": {"time": "night"}}}}), end="")
    [cases."At night"]
    where = {time = "night"}
    """
    import tomlkit

    def inline(value: Any) -> Any:
        if isinstance(value, dict):
            table = tomlkit.inline_table()
            table.update({key: inline(each) for key, each in value.items()})
            return table
        if isinstance(value, list):
            array = tomlkit.array()
            array.extend(map(inline, value))
            return array
        return value

    laid_out = dict(document)
    for kind in {"cases", "must_pass"} & laid_out.keys():
        laid_out[kind] = {
            name: {key: inline(part) for key, part in each.items()}
            for name, each in laid_out[kind].items()
        }
    if coverage := laid_out.get("coverage"):
        values = {name: inline(each) for name, each in coverage["values"].items()}
        laid_out["coverage"] = {k: inline(v) for k, v in coverage.items()} | {"values": values}
    # tomlkit writes the escape character in a way that only TOML 1.1 reads.
    escapes = tomlkit.dumps(laid_out).split("\\\\")
    return "\\\\".join(each.replace("\\e", "\\u001b") for each in escapes)
