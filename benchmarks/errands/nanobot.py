"""Whether nanobot, as it comes, gets through one errand on the embedded model. Linux only, as root:

unshare --net python -m benchmarks.errands.nanobot [MODEL]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figures import report
from benchmarks.peers.contenders import Nanobot
from melian.models.embedded import find, llama

ERRAND, WINDOW, PATIENCE = "set an alarm for 6:45am tomorrow", 16_384, 900


def main(name: str = "local/HuggingFaceTB/SmolLM3-3B:Q4_0") -> None:
    venv, model = Path("~/.cache/melian-peers/nanobot").expanduser(), find(name.removeprefix("local/"))
    if not (model and venv.exists()):
        sys.exit("Run the errands and peers benchmarks first, which fetch the model and nanobot.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with tempfile.TemporaryDirectory(prefix="melian-") as home:
        server = llama.serve(str(model), "mock", WINDOW, home)
        peer, began = Nanobot(Path(home), f"{server.listening_address}/v1", venv), time.monotonic()
        try:
            command = [peer.program, "agent", "-m", ERRAND, "-s", "cli:errand"]
            said = subprocess.run(
                command, env=peer.environment, capture_output=True, text=True, timeout=PATIENCE
            ).stdout
        except subprocess.TimeoutExpired:
            said = "(nothing)"
        print("It said:", said[-500:], flush=True)
        report("nanobot's first errand ended after", time.monotonic() - began, "s")


if __name__ == "__main__":
    main(*sys.argv[1:])
