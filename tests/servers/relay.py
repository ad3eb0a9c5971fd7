"""Stands between the product and a real server, and records what each request got back."""

from dataclasses import dataclass

import httpx2

from tests.scripted.server import Fault, ScriptedServer

SHORT_TEXT = {"type": "string", "pattern": "^[A-Za-z][a-z ]{2,24}$"}


@dataclass
class Exchange:
    path: str
    request: dict
    status: int
    reply: dict


def call(url, path, body=None):
    """A request to the server whose API is at `url`; a GET if it has no body."""
    target = url.removesuffix("/v1") + path
    return httpx2.request("POST" if body else "GET", target, json=body or None, timeout=None, trust_env=False)


def shortened(schema):
    """The schema with only its shortest replies left.

    A model this small may ramble until it is cut off, and whether it does differs between CPUs.
    """
    if "anyOf" in schema:
        return {"anyOf": [shortened(branch) for branch in schema["anyOf"]]}
    if "properties" in schema:
        return schema | {"properties": {name: shortened(inner) for name, inner in schema["properties"].items()}}
    if "items" in schema:
        return schema | {"items": shortened(schema["items"]), "maxItems": schema.get("minItems", 0)}
    return SHORT_TEXT if schema["type"] == "string" and "enum" not in schema else schema


class Relay(ScriptedServer):
    """Passes each request on unchanged, except that its schema is `shortened`."""

    def __init__(self, target):
        super().__init__()
        self.target, self.exchanges = target, []

    def answer(self, request):
        body = request.body
        if "format" in body:
            body["format"] = shortened(body["format"])
        if wrapper := body.get("response_format", {}).get("json_schema"):
            wrapper["schema"] = shortened(wrapper["schema"])
        response = call(self.target, request.path, body)
        self.exchanges.append(Exchange(request.path, body, response.status_code, response.json()))
        if not response.is_success:
            raise Fault(response.status_code, body=response.json())
        return response.content
