"""The default embedder: all-MiniLM-L6-v2, quantised, on ONNX Runtime."""

import os
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from melian.config.home import embedder_folder, model_cache
from melian.sdk.errors import MelianError
from melian.sdk.text import well_formed

MODEL = "Xenova/all-MiniLM-L6-v2"
NO_RUNTIME = "the embedder needs onnxruntime, which has no build for this Python on this machine"
_LONGEST_TOKENS = 256  # what the model was trained on
_ON_THE_CPU = ["CPUExecutionProvider"]


def require_runtime() -> None:
    if find_spec("onnxruntime") is None:
        raise MelianError(f'{NO_RUNTIME}. Set memory.embedder to "multilingual", or install Melian with Python 3.13')


def fetch() -> None:
    """Download the model, and save it with its weights apart: those are then mapped and not copied, 20 MB less."""
    from huggingface_hub import hf_hub_download

    runtime = _runtime()
    model, vocabulary = (hf_hub_download(MODEL, name) for name in ("onnx/model_quantized.onnx", "vocab.txt"))
    model_cache().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=model_cache()) as scratch:
        staged = Path(scratch) / "model"
        staged.mkdir()
        options = runtime.SessionOptions()
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(staged / "model.onnx")
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights.bin")
        runtime.InferenceSession(model, options, providers=_ON_THE_CPU)
        shutil.copyfile(vocabulary, staged / "vocab.txt")
        try:
            staged.rename(embedder_folder())
        except OSError:
            if not embedder_folder().is_dir():  # else another process got there first
                raise


class OnnxEncoder:
    def __init__(self) -> None:
        from tokenizers import BertWordPieceTokenizer

        runtime = _runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = runtime.InferenceSession(embedder_folder() / "model.onnx", options, providers=_ON_THE_CPU)
        self._tokenizer = BertWordPieceTokenizer(str(embedder_folder() / "vocab.txt"))
        self._tokenizer.enable_truncation(_LONGEST_TOKENS)

    def encode(self, text: str) -> NDArray[np.float32]:
        """One text at a time: in a batch, quantisation makes each vector depend on its neighbours."""
        row = np.array([self._tokenizer.encode(well_formed(text[: _LONGEST_TOKENS * 8])).ids], dtype=np.int64)
        inputs = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        vector: NDArray[np.float32] = self._session.run(None, inputs)[0][0].mean(axis=0)
        return vector / np.linalg.norm(vector)


def _runtime() -> ModuleType:
    # The official builds report to Microsoft unless this is set before they load.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    runtime: ModuleType = onnxruntime
    return runtime


if __name__ == "__main__":
    fetch()
