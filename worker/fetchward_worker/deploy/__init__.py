"""What stands around the workers: Redis, Flower, and a supervisor for a pool without Docker."""
