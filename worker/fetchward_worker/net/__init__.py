"""Everything that sends a packet to the web or to DNS."""
