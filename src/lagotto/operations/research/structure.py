"""JSON from a model, and the caller's `output_schema`. The schema is untrusted, so checking it is bounded."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from lagotto.errors import BadRequest

_MAX_BYTES = 20_000
_MAX_DEPTH = 30
_MAX_CHECKS = 50_000  # references can make a small schema's work grow exponentially


class _TooManyChecks(Exception):
    """Ends a validation that has run past its bound."""


def first_object(text: str) -> dict[str, Any] | None:
    """The JSON object in a reply, whatever fence or chatter surrounds it."""
    if start := re.search(r'\{\s*["}]', text):
        try:
            found = json.JSONDecoder(strict=False).raw_decode(text, start.start())[0]
            return msgspec.json.decode(json.dumps(found), type=dict)  # refuses NaN and lone surrogates
        except (ValueError, RecursionError, msgspec.MsgspecError):
            pass
    return None


def checked(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema as it will be used. Raises BadRequest."""
    from jsonschema import Draft202012Validator, FormatChecker, SchemaError

    try:
        schema = {"type": "object", **_sanitized(schema, schema, 0)}
        if len(msgspec.json.encode(schema)) > _MAX_BYTES:
            raise ValueError(f"must be at most {_MAX_BYTES:,} bytes")
        if schema["type"] != "object" or not schema.get("properties"):
            raise ValueError("must describe an object, with `properties`")
        Draft202012Validator.check_schema(schema, format_checker=FormatChecker(formats=()))
    except SchemaError as error:
        raise BadRequest(f"output_schema: is not a valid JSON Schema at {error.json_path[:200]}") from None
    except (UnicodeError, TypeError):
        raise BadRequest("output_schema: must be plain JSON") from None
    except ValueError as error:
        raise BadRequest(f"output_schema: {error}") from None
    return schema


def fault(value: dict[str, Any], schema: dict[str, Any]) -> str | None:
    """Why `value` does not fit a checked schema, if it does not."""
    from jsonschema import Draft202012Validator, ValidationError, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    checks = itertools.count()

    def counted(keyword: Any) -> Any:
        def check(*arguments: Any) -> Any:
            if next(checks) > _MAX_CHECKS:
                raise _TooManyChecks
            return keyword(*arguments)

        return check

    def pattern(_validator: Any, source: str, text: Any, _schema: Any) -> Iterator[ValidationError]:
        if isinstance(text, str) and not _compile_re2(source).search(text):
            yield ValidationError(f"does not match {source!r}")

    keywords = {**Draft202012Validator.VALIDATORS, "pattern": pattern}
    bounded = validators.extend(  # type: ignore[no-untyped-call]
        Draft202012Validator, {name: counted(keyword) for name, keyword in keywords.items()}
    )
    try:
        error = next(bounded(schema, registry=Registry()).iter_errors(value), None)
    except (_TooManyChecks, RecursionError, Unresolvable):
        return "the schema's references are too involved to check"
    return f"{error.json_path[:200]}: {error.message[-200:]}" if error else None


def _sanitized(node: Any, root: dict[str, Any], depth: int) -> Any:
    """Without what could reach the network or escape our bounds."""
    if depth > _MAX_DEPTH:
        raise ValueError(f"must be at most {_MAX_DEPTH} levels deep")
    if isinstance(node, list):
        return [_sanitized(item, root, depth + 1) for item in node]
    if not isinstance(node, dict):
        return node
    sanitized = {}
    for key, value in node.items():
        if key in ("$schema", "$id", "$comment") and isinstance(value, str):
            continue
        if key in ("patternProperties", "$dynamicRef", "unevaluatedProperties", "unevaluatedItems"):
            raise ValueError(f"`{key}` is not supported")
        if key == "$ref" and isinstance(value, str):
            _resolve(value, root)
        if key == "pattern" and isinstance(value, str):
            _compile_re2(value)
        sanitized[key] = _sanitized(value, root, depth + 1)
    return sanitized


def _resolve(reference: str, root: dict[str, Any]) -> None:
    section, _, name = reference.removeprefix("#/").partition("/")
    defined = root.get(section) if reference.startswith(("#/$defs/", "#/definitions/")) else None
    if reference != "#" and not (isinstance(defined, dict) and name in defined and "/" not in name):
        raise ValueError("each `$ref` must be `#`, or name an entry of the schema's own `$defs`")


def _compile_re2(pattern: str) -> Any:
    import re2  # type: ignore[import-untyped]

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error:
        raise ValueError("each `pattern` must be in RE2's syntax, which has no look-around") from None
