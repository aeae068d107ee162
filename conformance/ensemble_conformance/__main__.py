"""python -m ensemble_conformance"""

import sys

from ensemble_conformance.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
