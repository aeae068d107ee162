"""The protocol's JSON Schema: python -m ensemble_conformance.core.schema"""

import json
from typing import Any

import msgspec

from ensemble_conformance.core.protocol import VERSION, Case, Hello, Reply


def build_schema() -> dict[str, Any]:
    """Return the schema of one line of the protocol, in either direction."""
    (hello, case, reply), definitions = msgspec.json.schema_components([Hello, Case, Reply])

    def build_object(**fields: Any) -> dict[str, Any]:
        return {"type": "object", "properties": fields, "required": [*fields]}

    request_id = {"type": "integer"}
    answers = [{"required": [name]} for name in ("scores", "snippet", "unsupported", "error")]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"A message of the ensemble-oracle protocol, version {VERSION}",
        "anyOf": [
            build_object(op={"const": "hello"}, protocol={"const": VERSION}),
            hello,
            case | build_object(op={"enum": ["fit", "snippet"]}, id=request_id),
            reply | build_object(id=request_id) | {"anyOf": answers},
        ],
        "$defs": definitions,
    }


if __name__ == "__main__":
    print(json.dumps(build_schema(), indent=1))
