"""The typed IR and its passes. It describes the work on one fiber and knows no target."""
