"""A scripted answer as each API sends it: whole, and as the events of a stream."""

import json


def of(path):
    if path.endswith("/messages"):
        return Anthropic
    if path.endswith("/responses"):
        return Responses
    return Gemini if "enerateContent" in path else Chat


def _as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _halves(words):
    return [half for half in (words[: len(words) // 2], words[len(words) // 2 :]) if half]


def _usage(answer, body, *names):
    counts = answer.usage
    if counts is True:
        prompt = ("system", "messages", "tools", "instructions", "input", "contents")
        sent = json.dumps([body[key] for key in prompt if key in body])
        counts = (len(sent) // 4, len(answer.text + str(answer.calls)) // 4 + 1)
    return counts if isinstance(counts, dict) else counts and dict(zip(names, counts, strict=True))


def _events(events, named=True):
    names = [f"event: {event['type']}\n" if named else "" for event in events]
    return [f"{name}data: {json.dumps(e)}\n\n" for name, e in zip(names, events, strict=True)]


class Chat:
    @staticmethod
    def whole(answer, body, number):
        message = {"role": "assistant", "content": answer.text or None, **answer.fields}
        if answer.reasoning is not None:
            message["reasoning_content"] = answer.reasoning
        for index, (name, given) in enumerate(answer.calls):
            function = {"name": name, "arguments": _as_text(given)}
            entry = {"id": f"call_{number}_{index}", "type": "function", "function": function}
            if answer.signature and not index:
                entry["extra_content"] = {"google": {"thought_signature": answer.signature}}
            message.setdefault("tool_calls", []).append(entry)
        finish = "length" if answer.cut_off else "tool_calls" if answer.calls else "stop"
        usage = _usage(answer, body, "prompt_tokens", "completion_tokens")
        return {
            "id": f"chat_{number}",
            "object": "chat.completion",
            "created": 0,
            "model": body.get("model"),
            "choices": [{"index": 0, "message": message, "finish_reason": answer.finish or finish}],
            **({"usage": usage} if usage else {}),
        }

    @staticmethod
    def stream(whole):
        choice = whole["choices"][0]
        message = dict(choice["message"])
        made, content = message.pop("tool_calls", ()), message.pop("content")
        deltas = [message, *({"content": half} for half in _halves(content or ""))]
        for index, entry in enumerate(made):
            function = entry["function"]
            pieces = [entry | {"function": function | {"arguments": ""}}]
            pieces += [{"function": {"arguments": half}} for half in _halves(function["arguments"])]
            deltas += [{"tool_calls": [piece | {"index": index}]} for piece in pieces]
        choices = [[{"index": 0, "delta": delta, "finish_reason": None}] for delta in deltas]
        choices += [[{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}], []]
        head = whole | {"object": "chat.completion.chunk", "usage": None}
        chunks = [head | {"choices": one} for one in choices]
        chunks[-1]["usage"] = whole.get("usage")
        return [*_events(chunks, named=False), "data: [DONE]\n\n"]


class Anthropic:
    @staticmethod
    def whole(answer, body, number):
        blocks = [{"type": "text", "text": answer.text}] if answer.text else []
        if answer.reasoning is not None:
            signature = answer.signature or "signed"
            blocks.insert(
                0, {"type": "thinking", "thinking": answer.reasoning, "signature": signature}
            )
        for index, (name, given) in enumerate(answer.calls):
            blocks.append(
                {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": name, "input": given}
            )
        stop = "max_tokens" if answer.cut_off else "tool_use" if answer.calls else "end_turn"
        usage = _usage(answer, body, "input_tokens", "output_tokens")
        return {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "model": body.get("model"),
            "content": blocks,
            "stop_reason": answer.finish or stop,
            **({"usage": usage} if usage else {}),
        }

    @staticmethod
    def stream(whole):
        usage = whole.get("usage", {"input_tokens": 0, "output_tokens": 0})
        opening = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 0}}
        events = [{"type": "message_start", "message": whole | opening}, {"type": "ping"}]
        for index, block in enumerate(whole["content"]):
            empty, deltas = dict(block), []
            for name in ("text", "thinking", "signature"):
                if name in block:
                    empty[name] = ""
                    deltas.append({"type": f"{name}_delta", name: block[name]})
            if "input" in block:
                empty["input"], halves = {}, _halves(_as_text(block["input"]))
                deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves]
            events.append({"type": "content_block_start", "index": index, "content_block": empty})
            events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
            events.append({"type": "content_block_stop", "index": index})
        ending = {"delta": {"stop_reason": whole["stop_reason"]}, "usage": usage}
        return _events([*events, {"type": "message_delta", **ending}, {"type": "message_stop"}])


class Responses:
    @staticmethod
    def whole(answer, body, number):
        items = []
        if answer.reasoning is not None:
            is_sent = "reasoning.encrypted_content" in body.get("include", ())
            hidden = {"encrypted_content": answer.signature or "signed"} if is_sent else {}
            items.append({"type": "reasoning", "id": f"rs_{number}", "summary": [], **hidden})
        if answer.text:
            content = [{"type": "output_text", "text": answer.text, "annotations": []}]
            said = {"role": "assistant", "status": "completed", "content": content}
            items.append({"type": "message", "id": f"msg_{number}", **said})
        for index, (name, given) in enumerate(answer.calls):
            ids = {"id": f"fc_{number}_{index}", "call_id": f"call_{number}_{index}"}
            items.append(
                {"type": "function_call", "name": name, "arguments": _as_text(given)} | ids
            )
        reason = answer.finish or (answer.cut_off and "max_output_tokens")
        return {
            "id": f"resp_{number}",
            "object": "response",
            "created_at": 1,
            "model": body.get("model"),
            "status": "incomplete" if reason else "completed",
            "incomplete_details": {"reason": reason} if reason else None,
            "output": items,
            "usage": _usage(answer, body, "input_tokens", "output_tokens"),
        }

    @staticmethod
    def stream(whole):
        opening = {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
        events = [{"type": "response.created", "response": whole | opening}]
        for index, item in enumerate(whole["output"]):
            place = {"output_index": index, "item_id": item["id"], "content_index": 0}
            empty, kind, words = item, "", ""
            if item["type"] == "message":
                empty, kind, words = (
                    item | {"content": []},
                    "output_text",
                    item["content"][0]["text"],
                )
            elif item["type"] == "function_call":
                empty = item | {"arguments": ""}
                kind, words = "function_call_arguments", item["arguments"]
            events.append({"type": "response.output_item.added", "item": empty, **place})
            events += [
                {"type": f"response.{kind}.delta", "delta": h, **place} for h in _halves(words)
            ]
            events.append({"type": "response.output_item.done", "item": item, **place})
        events.append({"type": f"response.{whole['status']}", "response": whole})
        return _events([event | {"sequence_number": n} for n, event in enumerate(events)])


class Gemini:
    @staticmethod
    def whole(answer, body, number):
        parts = [{"functionCall": {"name": name, "args": given}} for name, given in answer.calls]
        if answer.signature and parts:
            parts[0]["thoughtSignature"] = answer.signature
        parts = [{"text": answer.text}] * bool(answer.text) + parts
        finish = answer.finish or ("MAX_TOKENS" if answer.cut_off else "STOP")
        return {
            "responseId": f"r{number}",
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}],
            "usageMetadata": _usage(answer, body, "promptTokenCount", "candidatesTokenCount"),
        }

    @staticmethod
    def stream(whole):
        candidate = whole["candidates"][0]
        *first, last = [[part] for part in candidate["content"]["parts"]] or [[]]
        chunks = [{"candidates": [{"content": {"role": "model", "parts": p}}]} for p in first]
        ending = candidate | {"content": {"role": "model", "parts": last}}
        return _events([*chunks, whole | {"candidates": [ending]}], named=False)
