"""The public calls, which check their arguments, and what they share to get a function run."""
