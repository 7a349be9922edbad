"""The real Ollama with SmolLM2-135M. The model is too weak for errands, so these are about the server."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from melian.config.schema import Backend
from melian.models import embedded
from melian.models.providers.trial import try_out
from tests.core.models.providers.ollama import Model, Ollama
from tests.support.harness import eventually, free_port

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATE = """{{ range .Tools }}{{ .Function.Name }} {{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
LONG = [{"role": "user", "content": "word " * 600}, {"role": "assistant", "content": "ok"}]
HELLO = [{"role": "user", "content": "hi"}]


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    program = shutil.which("ollama", path=f"{Path(sys.prefix, 'ollama', 'bin')}{os.pathsep}{os.environ['PATH']}")
    assert program, "There is no ollama. scripts/install-test-servers installs it."
    embedded.fetch(SMALL)
    folder, host = tmp_path_factory.mktemp("ollama"), f"127.0.0.1:{free_port()}"
    variables = {"PATH": os.defpath, "HOME": str(folder), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    quietly = {"env": variables, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def answers():
        with suppress(httpx.HTTPError):
            return httpx.get(f"http://{host}", trust_env=False).is_success

    with subprocess.Popen([program, "serve"], **quietly) as server:
        try:
            eventually(answers, "Ollama to start")
            base = f"FROM {embedded.find(SMALL)}\nPARAMETER num_thread 1\nPARAMETER temperature 0\n"
            for name, file in {"plain": base, "tooled": f'{base}TEMPLATE """{TEMPLATE}"""'}.items():
                (folder / name).write_text(file)
                subprocess.run([program, "create", name, "-f", folder / name], check=True, **quietly)
            yield f"http://{host}"
        finally:
            server.terminate()


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"model": "absent"}, 404),
        ({"model": "plain", "tools": [{"type": "function", "function": {"name": "a"}}]}, 400),
        ({"think": True}, 400),
        ({"think": "minimal"}, 400),
        ({"think": False}, 200),
        ({"messages": [{"role": "assistant", "tool_calls": [{"function": {"name": "a", "arguments": "{}"}}]}]}, 400),
        ({"messages": [{"role": "user", "content": [{"type": "text", "text": "hi"}]}]}, 400),
        ({"messages": LONG + HELLO}, 200),
        ({"messages": LONG + HELLO, "truncate": False}, 400),
    ],
)
def test_the_stand_in_answers_as_the_real_one_does(real, fields, status):
    body = {"model": "tooled", "messages": HELLO, "options": {"num_ctx": 256, "num_predict": 1}, **fields}
    with Ollama(plain=Model(("completion",)), tooled=Model()) as stand_in:
        ours, theirs = (
            httpx.post(f"{url}/api/chat", json=body, trust_env=False, timeout=120) for url in (stand_in.url, real)
        )
    assert ours.status_code == theirs.status_code == status
    if status != 200:
        assert theirs.json()["error"].startswith(ours.json()["error"])


def test_a_turn_loads_the_model_with_its_window_and_a_dense_message_is_not_cut(real, melian):
    backend = {"model": "openai/tooled", "api_base": f"{real}/v1", "max_output_tokens": 16}
    melian.configure(models={"light": [backend]})
    assert not melian.ask("hello there").error
    loaded = httpx.get(f"{real}/api/ps", trust_env=False).json()["models"]
    assert {"tooled:latest": 8_192}.items() <= {each["name"]: each["context_length"] for each in loaded}.items()
    assert "Send less at a time" in melian.ask("1234567890" * 1_000).error


def test_the_trial_fits_a_model_without_tools(real):
    assert "cannot call tools" in try_out(Backend(model="ollama/plain", api_base=real, max_output_tokens=40)).text
    assert "`ollama pull absent`" in try_out(Backend(model="ollama/absent", api_base=real)).text
