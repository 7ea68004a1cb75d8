"""How both clients talk to Redis. Private."""
