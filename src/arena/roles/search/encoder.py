"""Computes sentence vectors from a small XLM-RoBERTa with numpy.

Nine tenths of the weights are a word table, of which a task touches a few rows, so that part is
mapped and not read.
"""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Halves = NDArray[np.uint16]

_MAX_TOKENS = 256
# Tokens in one batch: few enough for the widest array to stay in the processor's cache.
_BATCH = 512
# RoBERTa keeps the first two positions for padding.
_FIRST_POSITION = 2


class Encoder:
    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        config = json.loads((folder / "config.json").read_bytes())
        self._layers: int = config["num_hidden_layers"]
        self._heads: int = config["num_attention_heads"]
        stored = _map_weights(folder / "model.safetensors")
        self._table = stored.pop("embeddings.word_embeddings.weight")
        self._weights = {name: _widened(values) for name, values in stored.items()}
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.truncation = None
        tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        # Start, end, and the blank that stands before a Chinese word.
        self._marks = set(self._tokens("你好")) & set(self._tokens("世界"))

    def knows(self, word: str) -> bool:
        """Tell whether the word is one token, leaving aside the marks that any text gets."""
        return len(set(self._tokens(word)) - self._marks) == 1

    def encode(self, texts: Sequence[str]) -> Floats:
        """Compute one vector of length 1 for each text."""
        rows = [self._tokens(text) for text in texts]
        rows = [row[:-1][: _MAX_TOKENS - 1] + row[-1:] for row in rows]
        # Texts of like length go together, so that little is spent on padding.
        order = sorted(range(len(rows)), key=lambda at: -len(rows[at]))
        vectors = np.zeros((len(rows), self._table.shape[1]), np.float32)
        while order:
            size = _BATCH // len(rows[order[0]])
            batch, order = order[:size], order[size:]
            vectors[batch] = self._pooled([rows[at] for at in batch])
        return unit(vectors)

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text.encode(errors="replace").decode()).ids)

    def _pooled(self, rows: list[list[int]]) -> Floats:
        width = max(map(len, rows))
        ids = np.array([row + [0] * (width - len(row)) for row in rows])
        mask = np.array([[at < len(row) for at in range(width)] for row in rows], np.float32)
        state = _widened(self._table[ids])
        state += self._weights["embeddings.position_embeddings.weight"][_FIRST_POSITION:][:width]
        state += self._weights["embeddings.token_type_embeddings.weight"][0]
        state = self._norm(state.reshape(ids.size, -1), "embeddings")
        for number in range(self._layers):
            state = self._layer(state, mask, f"encoder.layer.{number}")
        # The model was trained to sum a text up in its first token.
        return state[::width]

    def _layer(self, state: Floats, mask: Floats, layer: str) -> Floats:
        mixed = self._attend(state, mask, f"{layer}.attention.self")
        output = f"{layer}.attention.output"
        state = self._norm(state + self._linear(mixed, f"{output}.dense"), output)
        inner = _gelu(self._linear(state, f"{layer}.intermediate.dense"))
        return self._norm(state + self._linear(inner, f"{layer}.output.dense"), f"{layer}.output")

    def _attend(self, state: Floats, mask: Floats, name: str) -> Floats:
        query, key, value = (
            self._linear(state, f"{name}.{part}")
            .reshape(*mask.shape, self._heads, -1)
            .transpose(0, 2, 1, 3)
            for part in ("query", "key", "value")
        )
        scores = query @ key.transpose(0, 1, 3, 2) / math.sqrt(query.shape[-1])
        scores += (mask[:, None, None, :] - 1) * 1e9
        scores = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed: Floats = scores @ value / scores.sum(axis=-1, keepdims=True)
        return mixed.transpose(0, 2, 1, 3).reshape(state.shape)

    def _linear(self, state: Floats, name: str) -> Floats:
        result: Floats = state @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return result

    def _norm(self, state: Floats, name: str) -> Floats:
        state -= state.mean(axis=-1, keepdims=True)
        state /= np.sqrt((state * state).mean(axis=-1, keepdims=True) + 1e-12)
        state *= self._weights[f"{name}.LayerNorm.weight"]
        state += self._weights[f"{name}.LayerNorm.bias"]
        return state


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def _gelu(x: Floats) -> Floats:
    """Compute GELU in its tanh form, as numpy has no erf, and in place, as the array is wide."""
    y = x * x
    y *= 0.044715 * math.sqrt(2 / math.pi)
    y += math.sqrt(2 / math.pi)
    y *= x
    np.tanh(y, out=y)
    y += 1
    y *= x
    y *= 0.5
    return y


def _widened(values: Halves) -> Floats:
    """Convert bfloat16, which is the upper half of a float32, to float32."""
    return (values.astype(np.uint32) << 16).view(np.float32)


def _map_weights(path: Path) -> dict[str, Halves]:
    """Map a safetensors file: a length, a JSON table of offsets, then the numbers."""
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    weights = {}
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if entry.get("dtype") == "BF16":
            first, last = (start + offset for offset in entry["data_offsets"])
            weights[name] = data[first:last].view("<u2").reshape(entry["shape"])
    return weights
