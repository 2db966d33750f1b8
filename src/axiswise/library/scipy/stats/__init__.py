"""`scipy.stats`. A p-value has no exits and only counted loops, so one that nothing reads is dead code."""
