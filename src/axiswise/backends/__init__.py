"""From IR to machine code, and running it."""
