"""One module to a benchmark, each with `run(folder)`."""
