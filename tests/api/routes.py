"""Lists the control API's routes, with the fields that each takes and gives.

It reads the OpenAPI document, which `tests/wire` holds to what the server does.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).parents[2]
DOCUMENT: Json = json.loads((ROOT / "src/wire/http/control/openapi.json").read_text())


def resolved(part: Json) -> Json:
    if "$ref" not in part:
        return part
    target = DOCUMENT
    for key in part["$ref"].split("/")[1:]:
        target = target[key]
    return target


def fields(schema: Json) -> Iterator[str]:
    """Gives each field's path, such as `entities.name`."""
    schema = resolved(schema)
    if "items" in schema:
        yield from fields(schema["items"])
    for name, field in schema.get("properties", {}).items():
        yield name
        yield from (f"{name}.{inner}" for inner in fields(field))


def body_fields(message: Json) -> Iterator[str]:
    for content in resolved(message).get("content", {}).values():
        yield from fields(content.get("schema", {}))


def lines(route: str, operation: Json) -> Iterator[str]:
    yield route
    for parameter in operation.get("parameters", []):
        yield f"{route} takes {resolved(parameter)['name']}"
    for field in body_fields(operation.get("requestBody", {})):
        yield f"{route} takes {field}"
    for field in body_fields(operation["responses"].get("200", {})):
        yield f"{route} gives {field}"


for path, operations in DOCUMENT["paths"].items():
    for method, operation in operations.items():
        print(*lines(f"{method.upper()} {path}", operation), sep="\n")
