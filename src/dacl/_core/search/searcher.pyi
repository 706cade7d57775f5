VARIANT: str
VARIANTS: tuple[str, ...]
