"""The `flockfield` command."""

import sys

from . import _core


def main() -> None:
    sys.exit(_core.main(["flockfield", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
