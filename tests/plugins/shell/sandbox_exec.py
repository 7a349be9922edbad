"""Stands in for macOS's sandbox-exec: takes its command line, and has bubblewrap enforce the profile's file rules."""

import json
import os
import re
import sys
from pathlib import Path

flag, profile, *rest = sys.argv[1:]
assert flag == "-p"
definitions, command = rest[: rest.index("--")], rest[rest.index("--") + 1 :]
assert set(definitions[::2]) == {"-D"}
parameters = dict(each.split("=", 1) for each in definitions[1::2])
Path(sys.argv[0]).with_name("seen.json").write_text(json.dumps({"profile": profile, "parameters": parameters}))

options = [word for name in ("/lib", "/lib64") for word in ("--ro-bind-try", name, name)] + ["--dev", "/dev"]
options += [] if "(allow network-outbound (remote ip)" in profile else ["--unshare-net"]
rules = r'\((\w+) file-read\* \(subpath \(param "(\w+)"\)\)\)\n\((\w+) file-write\* \(subpath \(param "\2"\)\)\)'
for read, name, write in re.findall(rules, profile):
    path = parameters[name]
    if read == "allow":
        options += ["--bind-try" if write == "allow" else "--ro-bind-try", path, path]
    else:
        options += ["--tmpfs", path]
os.execvp("bwrap", ["bwrap", "--cap-drop", "ALL", *options, "--", *command])
