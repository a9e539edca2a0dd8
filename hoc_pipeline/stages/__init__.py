"""How each stage makes one output. Each function takes a `Job` and returns its stamp's summary."""
