"""Converting a checkpoint of SmolLM2 (plain Llama) or SmolLM3 to GGUF, without PyTorch."""

import json
import math
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from melian.models.embedded.progress import Advance
from melian.models.embedded.tensors import Tensor, read_tensors
from melian.sdk.errors import MelianError

_F32, _Q8_0 = gguf.GGMLQuantizationType.F32, gguf.GGMLQuantizationType.Q8_0
_BLOCK = gguf.GGML_QUANT_SIZES[_Q8_0][0]  # Q4_0's is the same
_DELICATE = ("embed_tokens.weight", "lm_head.weight")  # four bits cost most here, so these keep eight
_ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3}
# By architecture: how tokenizer.json splits text, and llama.cpp's name for that way.
_SPLITTING = {"llama": (["Digits", "ByteLevel"], "smollm"), "smollm3": (["Split", "ByteLevel"], "smaug-bpe")}


class Conversion:
    def __init__(self, repository: str, folder: Path, quantisation: str) -> None:
        """`folder` holds the model's JSON files. They are checked now, so that the weights need not be there yet."""
        self._repository = repository
        self._quantisation = quantisation
        self._target = folder / "converted.gguf"
        with self._explained():
            self._config = json.loads((folder / "config.json").read_bytes())
            self._architecture = self._config.get("model_type")
            if self._architecture not in _ARCHITECTURES:
                raise ValueError(f"its architecture is {self._architecture}, and only llama and smollm3 are supported")
            self._writer = gguf.GGUFWriter(self._target, self._architecture)
            self._describe_network()
            self._describe_tokenizer(
                json.loads((folder / "tokenizer.json").read_bytes()),
                json.loads((folder / "tokenizer_config.json").read_bytes()),
            )

    def write(self, weights: list[Path], advance: Advance) -> Path:
        with self._explained():
            tensors = [tensor for file in weights for tensor in read_tensors(file)]
            with closing(self._writer):
                self._write_header(tensors)
            # The writer wants each tensor whole, and the largest would take a gigabyte to quantise.
            with self._target.open("ab") as file:
                for tensor in tensors:
                    self._writer.write_padding(file, file.tell())
                    file.writelines(self._converted(tensor))
                    advance(tensor.stored_bytes)
                self._writer.write_padding(file, file.tell())
                file.flush()
                os.fsync(file.fileno())
        return self._target

    def _describe_network(self) -> None:
        config, writer = self._config, self._writer
        if config.get("rope_scaling") or config.get("attention_bias") or config.get("mlp_bias"):
            raise ValueError("its architecture is a variant of llama that is not supported")
        writer.add_name(self._repository)
        writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{self._quantisation}"])
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        writer.add_vocab_size(config["vocab_size"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_head_count(config["num_attention_heads"])
        writer.add_head_count_kv(config["num_key_value_heads"])
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        writer.add_rope_freq_base(config["rope_theta"])
        writer.add_rope_dimension_count(self._head_size)

    def _describe_tokenizer(self, tokenizer: dict[str, Any], settings: dict[str, Any]) -> None:
        steps = [step["type"] for step in (tokenizer["pre_tokenizer"] or {}).get("pretokenizers", [])]
        expected, splitting = _SPLITTING[self._architecture]
        if tokenizer["model"]["type"] != "BPE" or tokenizer["normalizer"] or steps != expected:
            raise ValueError("its tokenizer is not of SmolLM's kind")
        own = Path(__file__).with_name(f"{self._architecture}.jinja")
        if not (template := own.read_text() if own.exists() else settings.get("chat_template")):
            raise ValueError("it has no chat template")
        entries = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
        for added in tokenizer["added_tokens"]:
            kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            entries[added["id"]] = (added["content"], kind)
        tokens = [entries.get(n, (f"[PAD{n}]", gguf.TokenType.UNUSED)) for n in range(self._config["vocab_size"])]
        merges = tokenizer["model"]["merges"]
        writer = self._writer
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(splitting)
        writer.add_token_list([text for text, _ in tokens])
        writer.add_token_types([kind for _, kind in tokens])
        writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
        writer.add_bos_token_id(int(self._config["bos_token_id"]))
        writer.add_eos_token_id(int(self._config["eos_token_id"]))
        writer.add_add_bos_token(False)
        writer.add_chat_template(template)

    def _write_header(self, tensors: list[Tensor]) -> None:
        names = gguf.get_tensor_name_map(_ARCHITECTURES[self._architecture], self._config["num_hidden_layers"])
        for tensor in tensors:
            name = names.get_name(tensor.name, try_suffixes=(".weight",))
            if name is None:
                raise ValueError(f"it has an unknown tensor, {tensor.name}")
            kind = self._kind(tensor)
            count = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kind))
            self._writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), count, raw_dtype=kind)
        self._writer.write_header_to_file()
        self._writer.write_kv_data_to_file()
        self._writer.write_ti_data_to_file()

    def _converted(self, tensor: Tensor) -> Iterator[bytes]:
        rotary = tensor.name.endswith(("q_proj.weight", "k_proj.weight"))
        for rows in tensor.rows(multiple_of=self._head_size):
            if rotary:  # the checkpoint pairs each head's first half with its second; llama.cpp pairs neighbours
                rows = rows.reshape(-1, 2, self._head_size // 2, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
            yield gguf.quantize(rows, self._kind(tensor)).tobytes()

    def _kind(self, tensor: Tensor) -> gguf.GGMLQuantizationType:
        if len(tensor.shape) != 2 or tensor.shape[1] % _BLOCK:
            return _F32
        return _Q8_0 if tensor.name.endswith(_DELICATE) else gguf.GGMLQuantizationType[self._quantisation]

    @property
    def _head_size(self) -> int:
        return int(self._config["hidden_size"] // self._config["num_attention_heads"])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            reason = error if type(error) is ValueError else f"its files are not as expected ({error!r:.100})"
            raise MelianError(
                f"Cannot convert {self._repository}: {reason}. "
                "Choose a GGUF repository of this model instead; their names usually end in -GGUF."
            ) from error
