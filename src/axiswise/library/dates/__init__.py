"""datetime64 and timedelta64. A value is an int64 count of *ticks* of its unit, whose least is NaT."""
