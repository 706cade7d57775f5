from typing import Final

MOST_VOTERS: Final = 48
