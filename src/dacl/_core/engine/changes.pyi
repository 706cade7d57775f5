from typing import final

@final
class Changes: ...
