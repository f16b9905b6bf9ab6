"""Checks JSON against the SDKs' own request types, which the SDKs themselves don't enforce."""

import collections.abc
import types
import typing
from functools import cache

from typing_extensions import get_type_hints, is_typeddict

from tests.provider.scripting import Rejection

UNKNOWN, MISSING = "unknown_parameter", "missing_required_parameter"
_SEQUENCES = (list, collections.abc.Iterable, collections.abc.Sequence)


def check_shape(value, expected):
    _checker(expected)(value, "")


def _wrong_type(path, expected):
    return Rejection(f"Invalid type for '{path}': expected {expected}.", path, "invalid_type")


@cache
def _checker(hint):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return _checker(arguments[0])
    if is_typeddict(hint):
        return lambda value, path: _check_object(hint, value, path)
    if origin in (typing.Union, types.UnionType):
        return lambda value, path: _check_union(arguments, value, path)
    if origin is typing.Literal:
        return lambda value, path: _check_literal(arguments, value, path)
    if origin in _SEQUENCES or getattr(origin, "__name__", "") == "SequenceNotStr":
        return lambda value, path: _check_list(arguments[0], value, path)
    if hint in (object, typing.Any):
        return lambda value, path: None
    return lambda value, path: _check_plain(origin or hint, value, path)


@cache
def _fields(hint):
    hints = get_type_hints(hint, include_extras=True)
    required = [name for name, each in hints.items() if typing.get_origin(each) is typing.Required]
    return {name: _checker(each) for name, each in hints.items()}, required


def _check_object(hint, value, path):
    if not isinstance(value, dict):
        raise _wrong_type(path, "an object")
    fields, required = _fields(hint)
    prefix = f"{path}." if path else ""
    # The tag goes first, so that a union can tell its wrong members from a flaw in the right one.
    for name in ("role", "type"):
        if name in value and name in fields:
            fields[name](value[name], prefix + name)
    for name, each in value.items():
        if name not in fields:
            raise Rejection(f"Unknown parameter: '{prefix}{name}'.", prefix + name, UNKNOWN)
        fields[name](each, prefix + name)
    for name in required:
        if name not in value:
            message = f"Missing required parameter: '{prefix}{name}'."
            raise Rejection(message, prefix + name, MISSING)


def _check_union(members, value, path):
    rejections = []
    for member in members:
        try:
            return _checker(member)(value, path)
        except Rejection as rejection:
            # Without its traceback, which would hold the request's images in a reference cycle.
            rejections.append(rejection.with_traceback(None))
    tags = (f"{path}.role", f"{path}.type")
    raise max(rejections, key=lambda each: (each.param != path, each.param not in tags))


def _check_literal(allowed, value, path):
    if value not in allowed:
        message = f"Invalid value: {value!r}. Supported values are: {list(allowed)}."
        raise Rejection(message, path, "invalid_value")


def _check_list(item, value, path):
    if not isinstance(value, list):
        raise _wrong_type(path, "an array")
    for index, each in enumerate(value):
        _checker(item)(each, f"{path}[{index}]")


def _check_plain(kind, value, path):
    if type(value) is not kind and not (kind is float and type(value) is int):
        raise _wrong_type(path, getattr(kind, "__name__", kind))


def subschemas(schema):
    """A JSON schema and every schema within it."""
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    inner += [*schema.get("anyOf", []), *filter(None, [schema.get("items")])]
    for each in inner:
        yield from subschemas(each)
