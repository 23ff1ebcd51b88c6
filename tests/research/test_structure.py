import pytest
from pydantic import BaseModel

from lagotto.errors import BadRequest
from lagotto.operations.research.structure import checked, fault, first_object


def nested(depth):
    return {"properties": {"a": nested(depth - 1)}} if depth else {}


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"type": "object"}, "with `properties`"),
        ({"type": "array", "properties": {"a": {}}}, "must describe an object"),
        ({"properties": {"a": {"type": "text"}}}, r"at \$.properties.a.type"),
        ({"properties": {"a": {"$ref": "http://127.0.0.1:1/schema"}}}, "own `.defs`"),
        ({"properties": {"a": {"$ref": "#/$defs/missing"}}}, "own `.defs`"),
        ({"properties": {"a": {"pattern": "(?=a)"}}}, "RE2"),
        ({"properties": {"a": {}}, "patternProperties": {"a": {}}}, "not supported"),
        ({"properties": {"a": {"description": "a" * 20_000}}}, "20,000 bytes"),
        ({"properties": {"a": {"description": "\ud800"}}}, "plain JSON"),
        (nested(16), "30 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_schema_that_cannot_be_used_is_refused_with_the_reason(schema, cause):
    with pytest.raises(BadRequest, match=f"^output_schema: .*{cause}"):
        checked(schema)


def test_a_schema_from_pydantic_works():
    class Dog(BaseModel):
        pattern: str

    class Kennel(BaseModel):
        dogs: list[Dog]

    schema = checked(Kennel.model_json_schema())
    assert fault({"dogs": [{"pattern": "spotted"}]}, schema) is None
    assert fault({"dogs": [{"pattern": 1}]}, schema) == "$.dogs[0].pattern: 1 is not of type 'string'"


def test_a_pattern_cannot_take_exponential_time():
    field = {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": "^(a+)+$"}
    assert "does not match" in fault({"a": "a" * 100 + "!"}, checked({"properties": {"a": field}}))


def test_references_cannot_take_exponential_or_endless_time():
    doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": {}}
    for definitions in (doubling, {"d0": {"$ref": "#/$defs/d0"}}):
        schema = checked({"properties": {"a": {"$ref": "#/$defs/d0"}}, "$defs": definitions})
        assert "too involved" in fault({"a": 1}, schema)


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ('Use {braces}: ```json\n{"a": "x\ny"}\n``` Done {ok}', {"a": "x\ny"}),
        ('{"a": {"b": 1}, "c": ', None),
        ('{"a": NaN}', None),
        ('{"a": "\\ud800"}', None),
    ],
)
def test_an_object_is_found_among_chatter_but_never_in_part(reply, found):
    assert first_object(reply) == found
