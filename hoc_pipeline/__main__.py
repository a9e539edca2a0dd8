"""`python -m hoc_pipeline`, which is what `torchrun -m` needs."""

from hoc_pipeline.cli.main import main

if __name__ == "__main__":
    main()
