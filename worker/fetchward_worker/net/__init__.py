"""Everything that sends a packet to the web or to DNS."""

import os

import pycurl

# libcurl reads this variable once, for its first handle, and would then write every TLS session's key to that file.
if _key_log := os.environ.pop("SSLKEYLOGFILE", None):
    pycurl.Curl().close()
    os.environ["SSLKEYLOGFILE"] = _key_log
