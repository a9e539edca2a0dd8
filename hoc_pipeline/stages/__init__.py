"""One declaration for each stage, beside the function that makes its output. `graph.py` lists them."""
