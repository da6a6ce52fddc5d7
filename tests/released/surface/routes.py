"""The servers' routes, with their parameters, statuses, and the keys of their requests and answers."""

from released.servers import started
from released.surface.snapshot import REQUIRED


def entries():
    for server, line in {"serve": "serve finished", "ui": "ui"}.items():
        _, application = started(line)
        schema = application.openapi()
        for route in application.routes:
            if route.path.startswith(("/private", "/docs/")):
                continue
            for method in route.methods - {"HEAD"}:
                operation = schema["paths"].get(route.path, {}).get(method.lower(), {})
                yield from _operation(f"{server} {method} {route.path}", operation, schema)


def _operation(name, operation, schema):
    yield name, {f"status {status}" for status in operation.get("responses", ())}
    for parameter in operation.get("parameters", ()):
        yield f"{name} ?{parameter['name']}", {REQUIRED} if parameter["required"] else set()
    bodies = {"request": operation.get("requestBody", {}), "answer": operation.get("responses", {}).get("200", {})}
    for side, body in bodies.items():
        shape = body.get("content", {}).get("application/json", {}).get("schema", {})
        for path, traits in _keys(shape, side, schema["components"]["schemas"]):
            # A key that every answer has asks nothing of a client.
            yield f"{name} {path}", traits if side == "request" else traits - {REQUIRED}


def _keys(shape, path, models):
    if "$ref" in shape:
        shape = models[shape["$ref"].rpartition("/")[2]]
    if "items" in shape:
        yield from _keys(shape["items"], f"{path}[]", models)
    for key, inner in shape.get("properties", {}).items():
        kinds = {each.get("type", "object") for each in inner.get("anyOf", [inner])}
        yield f"{path}.{key}", kinds | ({REQUIRED} if key in shape.get("required", ()) else set())
        yield from _keys(inner, f"{path}.{key}", models)
