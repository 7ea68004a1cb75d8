"""scripts/test-containers runs these proofs, where no packet can leave."""

import os
import shutil
import ssl
import subprocess

import pytest
from dnslib.server import DNSLogger, DNSServer
from dnslib.zoneresolver import ZoneResolver

from containers.checkout import APP, DNS, HOST_PORT, PORT, PRIVATE, ROOT, SITE, Checkout
from documents import docx, paragraph, run
from lab import Listener


@pytest.fixture(scope="session")
def origin(shared_lab):
    """https://example.com/, as the docs have it, in a namespace where that name and its address are ours."""
    assert os.environ.get("SEALED"), "run scripts/test-containers"
    assert not subprocess.check_output(["ip", "route", "show", "default"]), "this namespace has a way out"
    for address in (SITE, PRIVATE, DNS):
        subprocess.run(["ip", "address", "replace", address, "dev", "lo"], check=True)
    names = {"example.com": SITE, "denied.example.com": SITE, "inside.example.com": PRIVATE}
    zone = ZoneResolver("\n".join(f"{name}. 0 IN A {address}" for name, address in names.items()))
    DNSServer(zone, address=DNS, logger=DNSLogger(logf=lambda _: None)).start_thread()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    shared_lab.authority.issue_cert(*names).configure_cert(tls)
    for port in (443, PORT):
        Listener(shared_lab, SITE, port, tls)

    site = shared_lab.site(host="example.com")
    site.serve()
    site.serve("/app", APP)
    site.serve("/departures", "The sleeper leaves from platform nine.", type="text/plain")
    word = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
    site.serve("/fares.docx", docx(paragraph(run("A couchette costs forty euros."))), type=word)
    return site


@pytest.fixture(scope="module")
def checkout(origin, tmp_path_factory):
    """A copy, so that the real one's .env and settings are left alone."""
    folder = tmp_path_factory.mktemp("checkout") / "fetchward"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".venv", ".git", ".env", ".*_cache", "node_modules"))
    shutil.copy(origin.lab.ca_file, folder / "worker/config/ca.pem")
    settings = f'ca_file = "ca.pem"\nallowed_ports = [443, {PORT}, {HOST_PORT}]\n'
    (folder / "worker/config/fetchward.toml").write_text(settings)
    return Checkout(folder)
