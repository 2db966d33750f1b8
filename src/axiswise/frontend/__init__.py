"""From a Python function to typed IR, by running its bytecode on symbolic values."""
