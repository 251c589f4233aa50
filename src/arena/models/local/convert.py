"""Converts a folder of safetensors, for Llama or SmolLM3, to one Q4_0 GGUF file."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from arena.core.errors import UsageError
from arena.formats.encoding import decode

_Kind = gguf.GGMLQuantizationType
# They have the same tensors. llama.cpp knows which of SmolLM3's layers rotate no positions.
_ARCHITECTURES = ("llama", "smollm3")
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
# Quantising this many numbers at a time keeps memory flat and the work in the CPU's cache.
_CHUNK = 2**17
# How the tokenizers of Llama 3 and SmolLM3 split text.
_LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_REMEDY = "Name a GGUF file or repository of this model instead"


@dataclass(frozen=True)
class _Tensor:
    name: str
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    @property
    def kind(self) -> gguf.GGMLQuantizationType:
        if len(self.shape) == 1 or self.shape[-1] % 32:
            return _Kind.F32
        # Every word's score comes from these, so four bits would cost the most here.
        return _Kind.Q8_0 if self.name in ("token_embd.weight", "output.weight") else _Kind.Q4_0


def check(folder: Path, label: str) -> None:
    """Refuse what cannot be converted. Needs only the small files, not the weights."""
    try:
        config, tokenizer = _json(folder / "config.json"), _json(folder / "tokenizer.json")
        rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
        if config.get("model_type") not in _ARCHITECTURES:
            why = f"its architecture is {config.get('model_type')}, not llama or smollm3"
        elif rope.get("rope_type", rope.get("type", "default")) != "default":
            why = "it scales its positions"
        elif _pre_tokenizer(tokenizer) is None:
            why = "its tokenizer is of another kind"
        elif not _chat_template(folder):
            why = "it has no chat template"
        else:
            return
    except (FileNotFoundError, ValueError, KeyError, AttributeError) as error:
        why = f"its config.json or tokenizer files are missing or damaged ({type(error).__name__})"
    raise UsageError(f"{label} cannot be converted: {why}", _REMEDY)


def convert(folder: Path, target: Path, label: str, advance: Callable[[int], None]) -> None:
    """Write the GGUF file, telling `advance` how many bytes of weights each step has read."""
    check(folder, label)
    config = _json(folder / "config.json")
    writer = gguf.GGUFWriter(target, config["model_type"])
    try:
        tensors = _tensors(folder, config["num_hidden_layers"])
        _add_shape(writer, config)
        _add_vocabulary(writer, folder, config)
        for tensor in tensors:
            shape = gguf.quant_shape_to_byte_shape(tensor.shape, tensor.kind)
            writer.add_tensor_info(
                tensor.name, shape, np.dtype(np.uint8), math.prod(shape), tensor.kind
            )
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in tensors:
            writer.write_tensor_data(_permuted(tensor, _quantised(tensor, advance), config))
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise UsageError(f"{label} cannot be converted: {error}", _REMEDY) from None
    finally:
        writer.close()


def _json(path: Path) -> Any:
    return json.loads(decode(path.read_bytes()))


def _tensors(folder: Path, layers: int) -> list[_Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    tensors = []
    for file in sorted(folder.glob("model*.safetensors")):
        with file.open("rb") as stream:
            length = int.from_bytes(stream.read(8), "little")
            if not 0 < length < min(file.stat().st_size, 10**8):
                raise ValueError(f"{file.name} is not a safetensors file")
            header = json.loads(stream.read(length))
        for own, entry in header.items():
            if own == "__metadata__" or own.endswith("inv_freq"):
                continue
            name = names.get_name(own, try_suffixes=(".weight", ".bias"))
            if name is None or entry["dtype"] not in _STORED_AS:
                raise ValueError(f"tensor {own} ({entry['dtype']}) is of an unknown kind")
            start = 8 + length + entry["data_offsets"][0]
            tensors.append(_Tensor(name, file, start, entry["dtype"], tuple(entry["shape"])))
    if not tensors:
        raise ValueError("it has no model*.safetensors")
    return tensors


def _quantised(tensor: _Tensor, advance: Callable[[int], None]) -> NDArray[np.uint8]:
    width, rows = tensor.shape[-1], math.prod(tensor.shape[:-1])
    step, stored = max(1, _CHUNK // width), np.dtype(_STORED_AS[tensor.dtype])
    out = np.empty(gguf.quant_shape_to_byte_shape((rows, width), tensor.kind), np.uint8)
    with tensor.file.open("rb") as stream:
        stream.seek(tensor.offset)
        for row in range(0, rows, step):
            size = min(step, rows - row) * width * stored.itemsize
            if len(data := stream.read(size)) < size:
                raise ValueError(f"{tensor.file.name} is cut short")
            values = np.frombuffer(data, stored)
            if tensor.dtype == "BF16":  # The upper half of a float32; numpy has no such type.
                values = (values.astype(np.uint32) << 16).view(np.float32)
            block = values.astype(np.float32, copy=False).reshape(-1, width)
            out[row : row + step] = gguf.quants.quantize(block, tensor.kind).view(np.uint8)
            advance(size)
    return out


def _permuted(tensor: _Tensor, data: NDArray[np.uint8], config: Any) -> NDArray[np.uint8]:
    """Reorder the rows of Q or K: llama.cpp rotates neighbours, these weights pair halves."""
    heads = config["num_attention_heads"]
    if ".attn_k." in tensor.name:
        heads = config.get("num_key_value_heads") or heads
    elif ".attn_q." not in tensor.name:
        return data
    halves = data.reshape(heads, 2, tensor.shape[0] // heads // 2, -1)
    return np.ascontiguousarray(halves.swapaxes(1, 2)).reshape(data.shape)


def _add_shape(writer: gguf.GGUFWriter, config: Any) -> None:
    heads = config["num_attention_heads"]
    head = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_key_length(head)
    writer.add_value_length(head)
    writer.add_rope_dimension_count(head)
    writer.add_rope_freq_base((config.get("rope_parameters") or config).get("rope_theta", 10000.0))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _add_vocabulary(writer: gguf.GGUFWriter, folder: Path, config: Any) -> None:
    tokenizer = _json(folder / "tokenizer.json")
    tokens = [f"[PAD{number}]" for number in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for token, number in tokenizer["model"]["vocab"].items():
        tokens[number], kinds[number] = token, gguf.TokenType.NORMAL
    for added in tokenizer.get("added_tokens", ()):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_pre_tokenizer(tokenizer) or "")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    end = config["eos_token_id"]
    writer.add_eos_token_id(end[-1] if isinstance(end, list) else end)
    if config.get("bos_token_id") is not None:
        writer.add_bos_token_id(config["bos_token_id"])
    # The chat template writes the opening token where the model wants one.
    writer.add_add_bos_token(False)
    writer.add_chat_template(_chat_template(folder))


def _pre_tokenizer(tokenizer: Any) -> str | None:
    """Return llama.cpp's name for the way that the tokenizer splits text."""
    first = tokenizer.get("pre_tokenizer") or {}
    steps = tuple(
        step.get("pattern", {}).get("Regex") or step.get("type")
        for step in first.get("pretokenizers", [first])
    )
    names = {
        ("Digits", "ByteLevel"): "smollm",
        ("ByteLevel",): "gpt-2",
        (_LLAMA_3_WORDS, "ByteLevel"): "smaug-bpe",
    }
    return names.get(steps) if "merges" in tokenizer["model"] else None


def _chat_template(folder: Path) -> str:
    if (file := folder / "chat_template.jinja").exists():
        return decode(file.read_bytes())
    template = _json(folder / "tokenizer_config.json").get("chat_template")
    return template if isinstance(template, str) else ""
