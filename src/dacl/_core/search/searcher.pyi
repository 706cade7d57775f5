VARIANT: str
VARIANTS: tuple[str, ...]

class Searcher: ...
