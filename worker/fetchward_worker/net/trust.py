"""The certificate authorities that are trusted: the system's, `SSL_CERT_FILE` and `ca_file`."""

import os
from itertools import islice
from pathlib import Path

import pycurl

from fetchward_worker.errors import SettingsError

_FOLDER = Path("/etc/ssl/certs")
_FEWEST_ROOTS = 10  # A stray link or two do not make a store.
# Debian and Alpine, the RHEL family, SUSE, and others.
_BUNDLES = [
    Path("/etc/ssl/certs/ca-certificates.crt"),
    Path("/etc/pki/tls/certs/ca-bundle.crt"),
    Path("/etc/ssl/ca-bundle.pem"),
    Path("/etc/ssl/cert.pem"),
]


def trust_options(ca_file: str | None) -> dict[int, object]:
    """libcurl's options for them, for origins and for a proxy.

    From a hashed folder OpenSSL reads only the root that it needs. A bundle costs every handle 4 ms and 1 MB, so
    the system's serves only where there is no such folder. As in OpenSSL, `SSL_CERT_FILE` takes the bundle's place.
    """
    is_hashed = len(list(islice(_FOLDER.glob("*.0"), _FEWEST_ROOTS))) == _FEWEST_ROOTS
    system, chosen = next((path for path in _BUNDLES if path.is_file()), None), _chosen_bundle()
    if chosen and not (system and chosen.samefile(system)):
        bundle: Path | None = chosen
    else:
        bundle = None if is_hashed else system or _certifi()
    files = [str(path) for path in (bundle, ca_file) if path]
    options: dict[int, object] = {
        **dict.fromkeys([pycurl.CAINFO, pycurl.PROXY_CAINFO], files[0] if len(files) == 1 else None),
        **dict.fromkeys([pycurl.CAPATH, pycurl.PROXY_CAPATH], str(_FOLDER) if is_hashed else None),
    }
    if len(files) > 1:  # libcurl takes only one.
        joined = b"\n".join(Path(path).read_bytes() for path in files)
        options |= dict.fromkeys([pycurl.CAINFO_BLOB, pycurl.PROXY_CAINFO_BLOB], joined)
    return options


def _chosen_bundle() -> Path | None:
    if not (name := os.environ.get("SSL_CERT_FILE")):
        return None
    if not (Path(name).is_file() and os.access(name, os.R_OK)):
        raise SettingsError(f"$SSL_CERT_FILE is {name!r}, which is not a readable file")
    return Path(name)


def _certifi() -> Path:
    import certifi

    return Path(certifi.where())
