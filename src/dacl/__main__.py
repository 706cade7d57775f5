"""The `dacl` command."""

import sys

from dacl.extras import require


def main() -> None:
    try:
        require("typer", "cli")
        require("rich", "cli")
        from dacl.cli.app import run
    except ModuleNotFoundError as error:
        sys.exit(f"dacl: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
