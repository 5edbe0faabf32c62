"""`python -m table_evals`, which is also what `accelerate launch -m table_evals` starts."""

import sys

from table_evals.cli.main import main

sys.exit(main())
