"""Each provider's published rules for a tool loop, as a loopback server applies them.

A provider checks a request, raising `Broken`, and dresses an answer as its own replies look.
A path that starts with `pydantic_ai/` is in pydantic-ai-slim 2.85, `openai/` in openai 3.76, and
`anthropic/` in anthropic 2.25.
"""

import hashlib
import json
from dataclasses import replace
from itertools import pairwise


class Broken(Exception):
    pass


def require(holds, complaint):
    if not holds:
        raise Broken(complaint)


def sign(*values):
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def _step(arguments):
    """Reasoning is signed for the call that it led to."""
    return sign(json.loads(arguments) if isinstance(arguments, str) else arguments)


def _signed_for(answer):
    return _step(answer.calls[0][1]) if answer.calls else "last"


class Compatible:
    spec, route = "openai:any-model", "/v1/chat/completions"

    def check(self, path, body):
        require(path == self.route, f"Unknown route {path}")
        waiting = []
        # openai/types/chat/chat_completion_tool_message_param.py: each call has its result next.
        for message in body["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "A tool message answers no tool call")
                waiting.remove(message["tool_call_id"])
            else:
                require(not waiting, "tool_calls must be followed by tool messages")
                waiting = [call["id"] for call in message.get("tool_calls", ())]
        # mistralai/mistral-common, protocol/instruct/validator.py, which vLLM applies too.
        for before, after in pairwise(message["role"] for message in body["messages"]):
            require((before, after) != ("tool", "user"), "Unexpected role 'user' after role 'tool'")
        for message in body["messages"]:
            if made := message.get("tool_calls"):
                self.check_turn(message, _step(made[0]["function"]["arguments"]))

    def check_turn(self, message, signature):
        pass

    def dress(self, answer, body):
        return answer


class DeepSeek(Compatible):
    spec = "deepseek:deepseek-flash"

    def check(self, path, body):
        super().check(path, body)
        # pydantic_ai/providers/deepseek.py: the limit has its older name.
        require("max_tokens" in body, "Unknown parameter")

    def check_turn(self, message, signature):
        # https://api-docs.deepseek.com/guides/thinking_mode, on tool calls.
        complaint = "The `reasoning_content` in the thinking mode must be passed back to the API."
        require(message.get("reasoning_content") == signature, complaint)

    def dress(self, answer, body):
        return replace(answer, reasoning=_signed_for(answer))


class Ollama(Compatible):
    spec = "ollama:qwen3:32b"

    def check(self, path, body):
        super().check(path, body)
        # ollama/ollama, docs/api/openai-compatibility.mdx: the fields that it supports.
        require("max_tokens" in body and "tool_choice" not in body, "Unsupported field")

    def check_turn(self, message, signature):
        # ollama/ollama, docs/capabilities/tool-calling.mdx: thinking goes back with the results.
        require(message.get("reasoning") == signature, "The thinking was lost")

    def dress(self, answer, body):
        return replace(answer, fields={"reasoning": _signed_for(answer)})


class OpenRouter(Compatible):
    spec = "openrouter:google/gemini-3-pro-preview"

    def check_turn(self, message, signature):
        # https://openrouter.ai/docs/guides/best-practices/reasoning-tokens: unmodified.
        is_kept = message.get("reasoning_details") == self._details(signature)
        require(is_kept, "Gemini models require reasoning details to be preserved")

    def dress(self, answer, body):
        return replace(answer, fields={"reasoning_details": self._details(_signed_for(answer))})

    def _details(self, signature):
        return [{"type": "reasoning.encrypted", "data": signature, "format": "google-gemini-v1"}]


class GeminiAsChat(Compatible):
    spec = "openai:gemini-3-pro-preview"

    def check_turn(self, message, signature):
        # https://docs.cloud.google.com/vertex-ai/generative-ai/docs/thought-signatures
        sent = message["tool_calls"][0].get("extra_content")
        complaint = "Function call is missing a thought_signature"
        require(sent == {"google": {"thought_signature": signature}}, complaint)

    def dress(self, answer, body):
        return replace(answer, signature=_signed_for(answer))


class Gemini:
    spec = "gemini:gemini-3-pro-preview"

    def check(self, path, body):
        require(path.startswith("/v1beta/models/gemini-3-pro-preview:stream"), "Unknown route")
        # https://ai.google.dev/gemini-api/docs/function-calling: a response for each call, next.
        for turn, following in pairwise([*body["contents"], {"parts": []}]):
            made = [part for part in turn["parts"] if "functionCall" in part]
            results = [p["functionResponse"] for p in following["parts"] if "functionResponse" in p]
            names = [part["functionCall"]["name"] for part in made]
            require(names == [result["name"] for result in results], "A call has no response")
            # https://docs.cloud.google.com/vertex-ai/generative-ai/docs/thought-signatures
            for part in made[:1]:
                is_signed = part.get("thoughtSignature") == _step(part["functionCall"]["args"])
                require(is_signed, "Function call is missing a thought_signature")

    def dress(self, answer, body):
        return replace(answer, signature=_signed_for(answer))


class Anthropic:
    spec = "anthropic:claude-opus-5-5"

    def check(self, path, body):
        require(path.startswith("/v1/messages"), "Unknown route")
        # pydantic_ai/profiles/anthropic.py: these models take no sampling settings.
        require("temperature" not in body, "Sampling is not supported for this model")
        turns = body["messages"]
        for number, (turn, following) in enumerate(pairwise([*turns, {"content": []}])):
            # anthropic/types/tool_result_block_param.py: each call's result is in the next turn.
            made = [block["id"] for block in turn["content"] if block["type"] == "tool_use"]
            results = [b["tool_use_id"] for b in following["content"] if b["type"] == "tool_result"]
            require(made == results, "tool_use ids were found without tool_result blocks")
            # anthropic/types/beta/beta_thinking_block_binding_param.py
            for place, block in enumerate(turn["content"]):
                if block["type"] == "thinking":
                    is_bound = not place and block["signature"] == self._bound(body, number)
                    require(is_bound, "The block is bound to a different conversation")

    def dress(self, answer, body):
        return replace(answer, reasoning="", signature=self._bound(body, len(body["messages"])))

    def _bound(self, body, turns):
        return sign(body.get("system"), body["tools"], body["messages"][:turns])


class OpenAI:
    spec, route = "openai:gpt-6-sol", "/v1/responses"

    def check(self, path, body):
        # pydantic_ai/providers/openai.py, `openai_chat_function_tools_require_reasoning_off`.
        require(
            path == self.route,
            "Function tools with reasoning_effort are not supported for gpt-6-sol in "
            "/v1/chat/completions",
        )
        # pydantic_ai/models/openai/_reasoning.py: no sampling settings while it reasons.
        require("temperature" not in body, "Unsupported parameter")
        # openai/types/responses/response_create_params.py: by default a response is stored.
        require(body.get("store") is False, "The user's code would be stored")
        items = body["input"]
        made = [item["call_id"] for item in items if item.get("type") == "function_call"]
        results = [i["call_id"] for i in items if i.get("type") == "function_call_output"]
        require(made == results, "No tool output found for function call")
        # openai/types/responses/response_reasoning_item.py: send it back, encrypted, in its place.
        for before, item in pairwise(items):
            if item.get("type") == "function_call" and before.get("type") != "function_call":
                is_kept = before.get("encrypted_content") == _step(item["arguments"])
                require(is_kept, "Item was provided without its required 'reasoning' item")

    def dress(self, answer, body):
        return replace(answer, reasoning="", signature=_signed_for(answer))


class Azure(OpenAI):
    # https://learn.microsoft.com/azure/ai-foundry/openai/api-version-lifecycle
    spec, route = "azure:gpt-6-sol", "/openai/v1/responses"


PROVIDERS = (OpenAI, Azure, Anthropic, Gemini, GeminiAsChat, DeepSeek, OpenRouter, Ollama)
