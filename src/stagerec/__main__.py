"""`python -m stagerec`."""

from .cli import main

raise SystemExit(main())
