"""The CPU back end: a JIT, a driver that stages tiles, and a thread pool."""
