"""What each agent program prints, in the shapes that `make test-agents` sees from the real ones."""

import json


def lines(events):
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events)


def claude(said, failure=None):
    tool = {"type": "tool_use", "name": "Write", "input": {"file_path": "sign.txt"}}
    usage = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 1}
    total = {"inputTokens": 100, "cacheReadInputTokens": 900, "outputTokens": 50}
    result = {"type": "result", "subtype": "success", "is_error": bool(failure)}
    return [
        {"type": "system", "subtype": "init"},
        *(
            {"type": "assistant", "message": {"id": "a", "content": [block], "usage": usage}}
            for block in (tool, {"type": "text", "text": said})
        ),
        {**result, "result": failure or said, "total_cost_usd": 0.25, "modelUsage": {"m": total}},
    ]


def codex(said, failure=None):
    command = {"type": "command_execution", "command": "tee sign.txt"}
    usage = {"input_tokens": 1000, "cached_input_tokens": 900, "output_tokens": 50}
    return [
        {"type": "error", "message": "Reconnecting... 1/5"},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "First a look."}},
        {"type": "item.started", "item": command},
        {"type": "item.completed", "item": {"type": "agent_message", "text": said}},
        {"type": "turn.failed", "error": {"message": failure}}
        if failure
        else {"type": "turn.completed", "usage": usage},
    ]


def gemini(said, failure=None):
    end = {"status": "error", "error": {"message": failure}} if failure else {"status": "success"}
    return [
        {"type": "message", "role": "assistant", "content": "First a look.", "delta": True},
        {"type": "tool_use", "tool_name": "write_file", "parameters": {"file_path": "sign.txt"}},
        {"type": "message", "role": "user", "content": '{"findings": []}'},
        *(
            {"type": "message", "role": "assistant", "content": part, "delta": True}
            for part in (said[:3], said[3:])
        ),
        {
            "type": "result",
            **end,
            "stats": {"input_tokens": 1000, "cached": 900, "output_tokens": 50},
        },
    ]


FORMATS = {"claude": claude, "codex": codex, "gemini": gemini}
