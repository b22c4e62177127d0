import sys

from heedmap.cli import main

sys.exit(main())
