"""The `dacl` command."""

import gc
import sys

from dacl.extras import require

# Imports make many objects and no garbage, so the usual 700 would collect often for nothing.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        require("typer", "cli")
        require("rich", "cli")
        from dacl.cli.app import run
    except ModuleNotFoundError as error:
        sys.exit(f"dacl: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    status = run(sys.argv[1:])
    gc.freeze()  # This spares the collections on the way out, which would visit every object.
    sys.exit(status)


if __name__ == "__main__":
    main()
