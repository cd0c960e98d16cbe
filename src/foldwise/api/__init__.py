"""The front doors: read the user's arguments, run the engine, and return a result."""
