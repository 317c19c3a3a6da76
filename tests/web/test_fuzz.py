"""Requests made from the API's own description, valid and not. Each answer must match that description."""

from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from .support import TOKEN

OPERATIONS = [
    *("list_results", "get_result", "compare_results", "list_leaderboards", "list_metrics", "list_papers"),
    *("list_peers", "submit_design", "list_submissions", "get_submission"),
]
NAMES = ["P-256", "toy-16", "ecp5-85f", "up5k", "compact", "mine", "processor", "ranked.csv", "icebreaker"]
JUNK = (
    st.text(max_size=20) | st.integers() | st.sampled_from(["", "%", "\0", "'--", 2**63, 1e999, "x" * 5000])
)


@pytest.fixture(scope="module")
def schema(client):
    return client.get("/api/openapi.json").json()


@pytest.fixture(scope="module")
def operations(schema):
    paths = schema["paths"].items()
    return {
        spec["operationId"]: (method, path, spec) for path, specs in paths for method, spec in specs.items()
    }


@pytest.fixture(scope="module")
def texts(records):
    return st.sampled_from(NAMES) | st.sampled_from([r.id for r in records.values()]) | st.text(max_size=10)


def values(shape, texts):
    if "anyOf" in shape:
        return values(shape["anyOf"][0], texts)
    if "enum" in shape:
        return st.sampled_from(shape["enum"])
    if "pattern" in shape:
        return st.from_regex(shape["pattern"], fullmatch=True)
    if shape["type"] == "array":
        return st.lists(values(shape["items"], texts), max_size=shape["maxItems"] + 1)
    if shape["type"] == "integer":
        return st.integers(int(shape["minimum"]), int(shape["maximum"]))
    return st.booleans() if shape["type"] == "boolean" else texts


def test_every_operation_is_fuzzed(operations):
    assert set(operations) == set(OPERATIONS)


@pytest.mark.parametrize("name", OPERATIONS)
@settings(max_examples=60)
@given(data=st.data())
def test_an_answer_is_one_that_the_schema_describes(client, schema, operations, texts, name, data):
    method, path, spec = operations[name]
    query, parameters = {}, spec.get("parameters", [])
    spoiled = data.draw(st.none() | st.sampled_from([None, *(parameter["name"] for parameter in parameters)]))
    for parameter in parameters:
        key = parameter["name"]
        if key == spoiled or parameter["required"] or data.draw(st.booleans()):
            value = data.draw(JUNK if key == spoiled else values(parameter["schema"], texts))
            if parameter["in"] == "path":
                path = path.replace(f"{{{key}}}", "0" + quote(str(value).replace("/", ""), safe=""))
            else:
                query[key] = value
    body = {}
    if "requestBody" in spec:
        token = data.draw(st.sampled_from([TOKEN, TOKEN, TOKEN, "wrong"]))
        body = {"content": data.draw(st.binary(max_size=40)), "headers": {"Authorization": f"Bearer {token}"}}

    response = client.request(method, path, params=query, **body)
    assert str(response.status_code) in spec["responses"]
    described = spec["responses"][str(response.status_code)]["content"][response.headers["content-type"]]
    Draft202012Validator({**described["schema"], "components": schema["components"]}).validate(
        response.json()
    )


@pytest.mark.parametrize("path", ["/leaderboard", "/results", "/compare", "/choose"])
@given(data=st.data())
def test_no_address_breaks_a_page(client, texts, path, data):
    keys = st.sampled_from(
        [
            "kind",
            "curve",
            "device",
            "design",
            "sort",
            "reverse",
            "page",
            "id",
            "board",
            "download",
            "path",
            "self",
        ]
    )
    query = data.draw(st.lists(st.tuples(keys, texts | JUNK), max_size=3))
    assert client.get(path, params=query).status_code in (200, 404, 422)
