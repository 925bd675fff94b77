"""A scripted stand-in for the Gemini generateContent API, enough to drive Gemini CLI.

Name a model: `auto` makes routing calls that are not scripted here.
"""

import json

from tests.support.mock_server import Handler, MockServer, calls_of, pieces

USAGE = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}


def last_exchange(body):
    """The newest prompt, and how many replies have followed it."""
    prompt, replies = "", 0
    for content in body.get("contents", []):
        replies += content["role"] == "model"
        for part in content["parts"] if content["role"] == "user" else ():
            if "text" in part and not part["text"].startswith("<hook_context>"):
                prompt, replies = part["text"], 0
    return prompt, replies


def response(parts, last=True, usage=USAGE):
    candidate = {"index": 0, "content": {"role": "model", "parts": parts}}
    if not last:
        return {"candidates": [candidate]}
    return {"candidates": [candidate | {"finishReason": "STOP"}], "usageMetadata": usage}


def stream(step):
    parts = [{"text": piece} for piece in pieces(step.get("text", ""))]
    parts += [{"functionCall": {"name": c["tool"], "args": c["input"]}} for c in calls_of(step)]
    usage = USAGE | step.get("usage", {})
    for number, part in enumerate(parts, 1):
        yield f"data: {json.dumps(response([part], number == len(parts), usage))}\n\n"


class GeminiHandler(Handler):
    def answer(self, route, body):
        match route.rpartition(":")[2]:
            case "streamGenerateContent":
                self.play(*last_exchange(body), stream)
            case "generateContent":
                self.send_json(response([{"text": "{}"}]))
            case "countTokens":
                self.send_json({"totalTokens": 100})
            case _:
                self.send_error(404)


class MockGemini(MockServer):
    handler = GeminiHandler
