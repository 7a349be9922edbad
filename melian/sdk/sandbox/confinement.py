"""What a sandboxed program may see, and how to say that to bubblewrap and to sandbox-exec."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from melian.sdk.files.folders import Folders
from melian.sdk.sandbox import xcode

Access = Literal["scratch", "write", "read", "hide"]

# Of /etc, only what programs need in order to start: the rest may hold keys.
_LINUX = """/usr /bin /sbin /lib /lib32 /lib64 /nix/store /etc/alternatives /etc/ld.so.cache /etc/passwd /etc/group
    /etc/localtime /etc/nsswitch.conf /etc/hosts /etc/resolv.conf /etc/services /etc/os-release /etc/fonts
    /etc/mime.types /etc/ssl/certs /etc/ssl/openssl.cnf /etc/ca-certificates /etc/pki/ca-trust /etc/pki/tls/certs"""
_MAC = """/usr /bin /sbin /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple
    /Library/Developer /Library/Frameworks /Applications/Xcode.app /opt/homebrew /private/etc/ssl /private/etc/hosts
    /private/var/db/timezone /private/var/db/dyld /private/var/select"""
_MAC_BASE = """(version 1)
(deny default)
(allow process-fork process-exec ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.version" "kern.hostname" "kern.argmax" "kern.maxfilesperproc" "kern.usrstack64"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom" "/dev/zero"))
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))"""
_MAC_NETWORK = """(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"
  "com.apple.SystemConfiguration.DNSConfiguration"))"""


@dataclass(frozen=True)
class Grant:
    """Real paths to show. Whatever `folders` holds private or read-only inside them stays so."""

    folders: Folders
    cwd: Path
    writable: Sequence[Path]
    read_only: Sequence[Path] = ()
    network: bool = False
    scratch_home: bool = False
    """HOME can be written, and is thrown away."""


def bubblewrap(grant: Grant) -> list[str]:
    shown = [*grant.writable, *grant.read_only]
    system = [path for path in map(Path, _LINUX.split()) if not _inside(path, shown)]
    links = [path for path in system if path.is_symlink() and path.parent == Path("/")]
    scratch = [Path("/tmp"), *([Path.home().resolve()] if grant.scratch_home else [])]
    rules = _rules(grant, [path for path in system if path not in links], scratch)
    options = ["--unshare-all", *(["--share-net"] if grant.network else []), "--die-with-parent", "--cap-drop", "ALL"]
    sealed = ["--remount-ro", "/"]  # or a write outside the folders would seem to work, and be lost
    for path, access in rules.items():
        if access in ("write", "read"):
            options += ["--bind" if access == "write" else "--ro-bind", str(path), str(path)]
        elif access == "scratch" or path.is_dir():
            options += ["--tmpfs", str(path)]
            sealed += ["--remount-ro", str(path)] if access == "hide" else []
        else:
            options += ["--ro-bind", "/dev/null", str(path)]
    for link in links:
        options += ["--symlink", str(link.readlink()), str(link)]
    return [*options, "--proc", "/proc", "--dev", "/dev", *sealed, "--chdir", str(grant.cwd), "--"]


def seatbelt(grant: Grant, scratch: Path) -> list[str]:
    """Paths go in as parameters, so that no name can be read as part of the profile. The last rule that fits wins."""
    profile, options = [_MAC_BASE, *([_MAC_NETWORK] if grant.network else [])], []
    system = [*map(Path, _MAC.split()), *xcode.needed_by_shims()]
    for number, (path, access) in enumerate(_rules(grant, system, [scratch]).items()):
        options += ["-D", f"P{number}={path}"]
        place = f'(param "P{number}")'
        profile.append(f"({'deny' if access == 'hide' else 'allow'} file-read* (subpath {place}))")
        profile.append(f"({'deny' if access in ('hide', 'read') else 'allow'} file-write* (subpath {place}))")
        profile += [f"(deny file-write-unlink (literal {place}))"] if os.path.isdir(path) else []  # noqa: PTH112
    return ["-p", "\n".join([*profile, "(allow file-read-metadata)"]), *options, "--"]


def _rules(grant: Grant, system: Sequence[Path], scratch: Sequence[Path]) -> dict[Path, Access]:
    """Outermost first, so that each overrides those around it."""
    folders = grant.folders
    writable = [*grant.writable, *(path for path in folders.writable if _inside(path, grant.writable))]
    read_only = [*system, *grant.read_only, *(path for path in folders.read_only if _inside(path, grant.writable))]
    given: dict[Path, Access] = {**dict.fromkeys(writable, "write"), **dict.fromkeys(read_only, "read")}
    shown = {path: access for path, access in given.items() if os.path.exists(path) and not folders.is_private(path)}  # noqa: PTH110
    rules: dict[Path, Access] = {**dict.fromkeys(scratch, "scratch"), **shown}
    for path in sorted(folders.private, key=_depth):
        if os.path.exists(path) and _around(path, rules) != "hide":  # noqa: PTH110 (never raises)
            rules[path] = "hide"
    for path in sorted(folders.hidden_credentials(), key=_depth):
        if _around(path, rules) in ("write", "read"):
            rules[path] = "hide"
    # Renaming a folder above a hidden one would carry it out of hiding. One with a rule of its own cannot be renamed.
    above = {parent for path in rules for parent in path.parents if parent not in rules}
    rules |= {parent: "write" for parent in above if _around(parent, rules) == "write"}
    return {path: rules[path] for path in sorted(rules, key=_depth)}


def _around(path: Path, rules: dict[Path, Access]) -> Access | None:
    return next((rules[parent] for parent in path.parents if parent in rules), None)


def _inside(path: Path, folders: Sequence[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _depth(path: Path) -> int:
    return len(path.parts)
