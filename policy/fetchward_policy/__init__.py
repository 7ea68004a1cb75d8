"""What may be fetched, and what a failure is called. Nothing in this package does I/O."""

from fetchward_policy.addresses import Address, Network, is_blocked_address
from fetchward_policy.admission import MAX_URL, AdmittedUrl, Exemption, Permit, Policy, fragment_of, parse_url
from fetchward_policy.errors import PARSER_REASONS, ErrorCode, FetchError, Reason
from fetchward_policy.hosts import canonical_host, intersect_allowlists, is_host_allowed
from fetchward_policy.media_types import (
    FORMATS,
    HTML,
    JSON,
    TEXT,
    XML,
    MediaFormat,
    format_of_name,
    format_of_type,
    is_vague,
    media_type,
)

__all__ = [
    "FORMATS",
    "HTML",
    "JSON",
    "MAX_URL",
    "PARSER_REASONS",
    "TEXT",
    "XML",
    "Address",
    "AdmittedUrl",
    "ErrorCode",
    "Exemption",
    "FetchError",
    "MediaFormat",
    "Network",
    "Permit",
    "Policy",
    "Reason",
    "canonical_host",
    "format_of_name",
    "format_of_type",
    "fragment_of",
    "intersect_allowlists",
    "is_blocked_address",
    "is_host_allowed",
    "is_vague",
    "media_type",
    "parse_url",
]
