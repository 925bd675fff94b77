"""A scripted stand-in for the OpenAI Responses API, enough to drive Codex CLI.

A tool's `input` is an object, or text for a free-form tool such as `apply_patch`.
"""

import json
import uuid

from tests.support.mock_server import Handler, MockServer, calls_of, named, pieces

USAGE = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def last_exchange(body):
    """The newest prompt, and how many rounds of tool results have followed it."""
    prompt, rounds, in_results = "", 0, False
    for item in body.get("input", []):
        is_result = item.get("type", "").endswith("_call_output")
        if item.get("role") == "user":
            prompt, rounds = "".join(part.get("text", "") for part in item["content"]), 0
        rounds += is_result and not in_results
        in_results = is_result
    # A side call that names the thread quotes the prompt.
    return ("", 0) if prompt.startswith("Generate a concise") else (prompt, rounds)


def tool_item(call):
    item = {"id": new_id("fc"), "call_id": new_id("call"), "name": call["tool"]}
    if "namespace" in call:
        item["namespace"] = call["namespace"]
    if isinstance(call["input"], str):
        return item | {"type": "custom_tool_call", "input": call["input"]}
    return item | {"type": "function_call", "arguments": json.dumps(call["input"])}


def events(step):
    response = {"id": new_id("resp")}
    yield {"type": "response.created", "response": response}
    if text := step.get("text"):
        item = {"type": "message", "role": "assistant", "id": new_id("msg"), "content": []}
        yield {"type": "response.output_item.added", "item": item}
        for piece in pieces(text):
            yield {"type": "response.output_text.delta", "item_id": item["id"], "delta": piece}
        item = item | {"content": [{"type": "output_text", "text": text}]}
        yield {"type": "response.output_item.done", "item": item}
    for call in calls_of(step):
        yield {"type": "response.output_item.done", "item": tool_item(call)}
    usage = USAGE | step.get("usage", {})
    yield {"type": "response.completed", "response": response | {"usage": usage}}


class OpenAIHandler(Handler):
    def answer(self, route, body):
        if route.endswith("/responses"):
            self.play(*last_exchange(body), lambda step: named(events(step)))
        else:
            self.send_error(404)


class MockOpenAI(MockServer):
    handler = OpenAIHandler
