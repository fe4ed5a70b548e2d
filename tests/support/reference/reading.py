"""Reads the signatures and docstrings of what the contents list. No module is imported."""

import re
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import griffe

from reference.contents import INTERNAL_MEMBERS, NAMED_TYPES, RETURNED_NAMES, Public, Returned

SOURCE = Path(__file__).parents[3] / "src"
_Kind = griffe.ParameterKind
_STARS = {_Kind.var_positional: "*", _Kind.var_keyword: "**"}


@dataclass(frozen=True)
class Value:
    """An argument or an attribute. The name of a variable argument has its stars."""

    name: str
    type: str
    text: str
    default: str = ""
    is_keyword_only: bool = False


@dataclass
class Item:
    """A module, a class, a function or a method, as the reference shows it."""

    name: str
    path: str
    text: str
    arguments: list[Value] | None = None  # None if users do not call it
    return_type: str = ""
    returns: str = ""
    raises: list[tuple[str, str]] = field(default_factory=list)
    attributes: list[Value] = field(default_factory=list)
    children: list["Item"] = field(default_factory=list)

    @property
    def summary(self):
        return " ".join(self.text.partition("\n\n")[0].split())

    def with_descendants(self):
        return [self, *(each for child in self.children for each in child.with_descendants())]


@cache
def package():
    return griffe.load("slicewise", search_paths=[SOURCE], allow_inspection=False)


def read(entry):
    """Return the items of one entry of a page. A module with no `name` gives its members."""
    found = _target(package()[entry.path])
    name = entry.name or entry.path.rpartition(".")[2]
    if found.is_module:
        module = _module(found, name, entry)
        return [module] if entry.name else module.children
    if found.is_class:
        return [_class(found, name, entry)]
    return [_function(found, name)]


def unexplained(items):
    """Return each name that has no docstring, and each argument or attribute that none explains.

    The only argument of a function needs no line of its own if the summary names it.
    """
    lacking = []
    for item in (each for top in items for each in top.with_descendants()):
        arguments = item.arguments or []
        if len(arguments) == 1 and _is_named(arguments[0].name, item.summary):
            arguments = []
        lacking += [] if item.text else [item.path]
        lacking += [f"{item.path}: {v.name}" for v in arguments + item.attributes if not v.text]
    return list(dict.fromkeys(lacking))


def _is_named(argument, summary):
    words = argument.strip("*").replace("_", "[_ ]")
    # "on" and "by" are in many a sentence that does not explain them.
    pattern = rf"\b{words}\b" if len(argument) > 2 else f"`{words}`"
    return re.search(pattern, summary, re.IGNORECASE) is not None


def _target(member):
    return member.final_target if member.is_alias else member


def _named_by(expression):
    """Return what a name in the source stands for, or None if that is not in the package."""
    if not isinstance(expression, griffe.ExprName):
        return None
    try:
        return _target(package().modules_collection[expression.canonical_path])
    except (KeyError, griffe.AliasResolutionError):
        return None


def _code(expression):
    """Return an annotation or a default as text, with our aliases and constants spelt out."""
    if not isinstance(expression, griffe.Expr):
        return (expression or "").replace("'", '"')
    parts = []
    for part in expression.iterate(flat=True):
        named = _named_by(part)
        is_alias = named is not None and named.is_attribute and named.parent.is_module
        if is_alias and named.name not in NAMED_TYPES and "TypeVar" not in str(named.value):
            parts.append(_code(named.value))
        else:
            parts.append(_code(part) if isinstance(part, str) else part.name)
    text = re.sub(r"\b(cases|models|samples|suites)\.(?=[A-Z])", "", "".join(parts))
    return {"dict()": "{}", "list()": "[]"}.get(text, text)


def _sections(owner, kind):
    if owner.docstring is None:
        return []
    options = {"returns_multiple_items": False, "returns_named_value": False, "warnings": False}
    parsed = griffe.parse_google(owner.docstring, **options)
    return [section.value for section in parsed if section.kind.value == kind]


def _text(owner):
    return "\n\n".join(_sections(owner, "text"))


def _descriptions(owners, *kinds):
    """Return what some docstrings say of each name. The first owner and the first kind win."""
    sections = [each for owner in owners for kind in kinds for each in _sections(owner, kind)]
    return {each.name.strip("*"): each.description for own in sections[::-1] for each in own}


def _raises(owners):
    listed = next((own for owner in owners for own in _sections(owner, "raises")), [])
    return [(str(each.annotation), each.description) for each in listed]


def _arguments(parameters, described):
    arguments = []
    for each in parameters:
        stars = _STARS.get(each.kind, "")
        argument = Value(
            name=stars + each.name,
            type=_code(each.annotation),
            text=described.get(each.name, ""),
            default="" if stars else _code(each.default),
            is_keyword_only=each.kind is _Kind.keyword_only,
        )
        if argument.default == "optional_keyword()":  # the SDK's own kind of dataclass field
            argument = replace(argument, default="None", is_keyword_only=True)
        arguments.append(argument)
    return sorted(arguments, key=lambda each: each.is_keyword_only or each.name.startswith("**"))


def _function(function, name, *, owner=None):
    """Describe a function, or a method of the class `owner`. An override may lack a docstring."""
    bases = owner.mro() if owner else []
    versions = [function, *(base[function.name] for base in bases if function.name in base.members)]
    documented = next((each for each in versions if each.docstring), function)
    is_bound = owner is not None and "staticmethod" not in function.labels
    return_type = _code(function.returns)
    if any("contextmanager" in str(each.value) for each in function.decorators):
        return_type = return_type.replace("Iterator", "ContextManager", 1)
    return Item(
        name=name,
        path=function.path,
        text=_text(documented),
        arguments=_arguments(
            list(function.parameters)[is_bound:], _descriptions([documented], "parameters")
        ),
        return_type=return_type,
        returns=" ".join(e.description for own in _sections(documented, "returns") for e in own),
        raises=_raises([documented]),
    )


def _constructor(lineage):
    for each in lineage:
        if "__init__" in each.members:
            return list(each["__init__"].parameters)[1:]
    # A struct of msgspec's takes its fields, and any other class takes nothing.
    fields = (
        lineage[0].attributes.values() if "msgspec.Struct" in map(str, lineage[0].bases) else []
    )
    return [
        griffe.Parameter(each.name, annotation=each.annotation, default=each.value)
        for each in fields
        if "property" not in each.labels
    ]


def _class(found, name, entry):
    lineage, item = [found, *found.mro()], Item(name, found.path, _text(found))
    if not isinstance(entry, Returned):
        explained = _descriptions(lineage, "parameters", "attributes")
        item.arguments = _arguments(_constructor(lineage), explained) or None
        item.raises = _raises(lineage)
    members = {key: _target(own) for each in lineage[::-1] for key, own in each.members.items()}
    described = _descriptions(lineage, "attributes")
    keys = (
        _usual_members(item, members, described) if entry.members is None else entry.members.split()
    )
    for key in keys:
        if key not in members:  # griffe does not see an attribute that is set in a tuple
            item.attributes.append(Value(key, "", described[key]))
        elif method := _method(members[key], f"{name}.{key}", found):
            item.children.append(method)
        else:
            member = members[key]
            annotation = member.returns if member.is_function else member.annotation
            text = described.get(key) or _text(member)
            item.attributes.append(Value(key, _code(annotation), text))
    return item


def _usual_members(item, members, described):
    """Return a class's public members, without those that only hold one of its arguments."""
    arguments = {each.name for each in item.arguments or ()}
    return [
        key
        for key in dict.fromkeys([*described, *members])
        if key[0] != "_" and key not in INTERNAL_MEMBERS
        if key not in arguments or (key in members and members[key].docstring)
    ]


def _method(member, name, owner):
    """Describe a member of a class, or return None if it is an attribute or a property."""
    if member.is_function:
        # griffe knows the standard properties, but takes the package's own for a method.
        is_property = any(str(each.value) == "cached_property" for each in member.decorators)
        return None if is_property else _function(member, name, owner=owner)
    named = _named_by(member.value)
    if named is None or not named.is_function:
        return None
    if named.parent.is_class:
        return Item(name, member.path, f"Another name for `{named.name}`.")
    return _function(named, name, owner=owner)


def _module(module, name, entry):
    """Describe the names in a module's `__all__` or, without one, those that it defines."""
    item, prefix = Item(name, module.path, _text(module)), f"{name}." if entry.name else ""
    own = [key for key, each in module.members.items() if not each.is_alias and key[0] != "_"]
    first = (entry.members or "").split()
    for key in dict.fromkeys([*first, *map(str, module.exports or own)]):
        try:
            member = _target(module[key])
        except (KeyError, griffe.AliasResolutionError):
            # griffe does not see a name that is set in a tuple, so the docstring must describe it.
            if f"`{key}`" not in item.text:
                item.attributes.append(Value(key, "", ""))
            continue
        if member.is_class:
            kind = Returned if key in RETURNED_NAMES else Public
            item.children.append(_class(member, prefix + key, kind(key)))
        elif member.is_function:
            item.children.append(_function(member, prefix + key))
        elif member.is_attribute:
            text = f"It stands for `{_code(member.value)}`."
            item.children.append(Item(prefix + key, member.path, text))
    return item
