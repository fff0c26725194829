"""Reduce every spelling of a remote URL to one name."""

import hashlib
import re
from collections.abc import Callable
from urllib.parse import unquote

from remnic.patterns import regex

_WINDOWS_PATH = regex(r"/?([a-z]:[\\/].*)", re.IGNORECASE | re.DOTALL)
_URL = regex(r"([a-z][a-z0-9+.-]*)://(.*)", re.IGNORECASE | re.DOTALL)
_SCP = regex(r"(?:[^/]*@)?(\[[^\]/]+\]|[^/:@]+):(.*)", re.DOTALL)
_HELPER = regex(r"([a-z][a-z0-9+.-]*)::(.*)", re.IGNORECASE | re.DOTALL)
_CODECOMMIT = regex(r"codecommit::([a-z0-9-]+)://(?:[^@]*@)?(.*)", re.IGNORECASE)
_SSH_HOSTS = {
    "ssh.github.com": "github.com",
    "www.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
}
_HTTPS_PREFIXES = {"gerrit": "a", "bitbucket": "scm"}


def canonical_origin(url: str, real_host: Callable[[str], str] = str) -> str:
    """Return `host/path`, or a local path. `real_host` resolves an SSH host alias."""
    url = url.strip()
    if found := _CODECOMMIT.fullmatch(url):
        return _join(f"git-codecommit.{found[1]}.amazonaws.com", f"v1/repos/{found[2]}")
    if found := _HELPER.fullmatch(url):
        if found[1] == "ext":  # a command line, which may hold credentials anywhere
            return "ext/" + hashlib.sha256(url.encode(errors="replace")).hexdigest()[:16]
        url = found[2]
    if is_local_path(url):
        return _local(url)
    if found := _URL.fullmatch(url):
        scheme = found[1].lower()
        host, path = _split_authority(found[2])
        if scheme == "file":
            return _local("/" + unquote(path))
        if "ssh" in scheme:
            return _join(real_host(host), path)
        return _join(host, re.split("[?#]", path)[0], over_http=scheme.startswith("http"))
    found = _SCP.fullmatch(url)
    assert found
    return _join(real_host(found[1].strip("[]")), found[2])


def upstream_origin(url: str) -> str:
    """Return upstream Remnic's form of a URL, which keeps ports and trailing slashes."""
    url = re.sub(r"\.git$", "", url.strip().lower())
    if not _WINDOWS_PATH.fullmatch(url):
        if found := _URL.fullmatch(url):
            authority, _, path = found[2].partition("/")
            host = re.sub(r"^\[(.*)\]$", r"\1", authority.rpartition("@")[2]) or "localhost"
            return f"{host}/{path.lstrip('/')}"
        if found := _SCP.fullmatch(url):
            return f"{found[1].strip('[]')}/{found[2].lstrip('/')}"
    return url


def is_local_path(url: str) -> bool:
    return bool(_WINDOWS_PATH.fullmatch(url)) or not (_URL.fullmatch(url) or _SCP.fullmatch(url))


def _split_authority(rest: str) -> tuple[str, str]:
    authority, _, path = rest.partition("/")
    after_at = rest.rpartition("@")[2]
    if ":" in authority and "@" in path and "." in after_at.partition("/")[0] and "/" in after_at:
        authority, _, path = after_at.partition("/")  # the password holds a bare slash
    host = authority.rpartition("@")[2]
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0], path


def _without_suffix(path: str) -> str:
    return path.lower().rstrip("/").removesuffix(".git").rstrip("/")


def _local(path: str) -> str:
    if drive := _WINDOWS_PATH.fullmatch(path):
        return _without_suffix(drive[1].replace("\\", "/")).replace("/", "\\")
    return _without_suffix(path)


def _join(host: str, path: str, *, over_http: bool = False) -> str:
    host = host.lower().rstrip(".")
    host = _SSH_HOSTS.get(host, host)
    parts = [part for part in _without_suffix(unquote(path)).split("/") if part]
    if host in ("ssh.dev.azure.com", "vs-ssh.visualstudio.com"):
        host, parts = "dev.azure.com", [*parts[1:3], "_git", *parts[3:]]
    elif host.endswith(".visualstudio.com"):
        collection = parts[:1] == ["defaultcollection"]
        host, parts = "dev.azure.com", [host.partition(".")[0], *parts[collection:]]
    if host == "dev.azure.com" and parts[1:2] == ["_git"] and len(parts) == 3:
        parts.insert(1, parts[2])
    prefix = _HTTPS_PREFIXES.get(host.partition(".")[0])
    if over_http and host != "bitbucket.org" and parts[:1] == [prefix]:
        del parts[0]
    return "/".join([host, *parts])
