from typing import Any

COLUMN_LIMIT: int

def check_settings(settings: dict[str, Any]) -> None: ...

class Forest: ...
