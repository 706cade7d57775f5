from collections.abc import Mapping

from dacl._core.encoding.text_column import TextualColumn

def words_of(text: str) -> list[str]: ...

class WordsColumn(TextualColumn):
    def word_counts(self) -> tuple[int, int, Mapping[str, int]]: ...
