"""Stand-ins for modules that are slow to import, so these are the last that a search of the library tries."""
