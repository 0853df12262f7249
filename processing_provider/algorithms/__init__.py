"""One small class per algorithm. Each imports the core inside `compute`, so it loads fast."""
