"""`python -m mailstencil.streams` is the `mailstencil` command."""

from .cli.main import main

if __name__ == "__main__":
    main()
