# The operands of terms whose values are entries: what a query asks, and where the stored values lie.

from dacl._core.entries.entries cimport EntryTable
from dacl._core.entries.postings cimport PostingTable
from dacl._core.entries.sketches cimport SketchTable


cdef enum:
    LETTER_BUCKETS = 32

cdef enum TextMethod:  # in the order of their names in dacl.attributes
    LEVENSHTEIN
    DAMERAU
    INDEL
    JARO
    JARO_WINKLER

cdef struct Callback:
    double (*distance)(const void* context, double cell) noexcept nogil
    const void* context

cdef struct Asked:
    # Each of the structs below begins with this.
    Callback callback  # gives the exact local distance
    const EntryTable* entries
    bint has_shortcut  # whether the store alone can lead to the nearest entries

cdef struct TagSet:
    Asked head  # without a callback. An entry is a count, and then that many tokens, rising
    const PostingTable* postings
    int size
    int known  # how many of the tags are tokens, since a query may bring new ones
    const int* tokens  # rising

cdef struct Numbers:
    const char* data
    int size  # of one number: 4 or 8

cdef struct AskedVector:
    Asked head
    const SketchTable* sketches
    Numbers numbers
    double square  # of its length
    double span  # 0 under the cosine
    const SketchTable* mean_sketches  # of the meta-cases' mean vectors, or NULL
    int mean_count

cdef struct AskedWord:
    int token
    double weight  # its inverse document frequency, times its repeats in the query

cdef struct AskedWords:
    # A word that a text of some length has r times scores weight * r / (r + base + per_token * length).
    Asked head
    const PostingTable* postings
    const void** bags  # by code, what the exact distance reads
    const AskedWord* words  # those that some entry has, the weightiest first
    int count
    int unheld  # how many entries no stored case has yet
    double base
    double per_token
    double own_score  # of the query itself

cdef struct Letters:
    unsigned char counts[LETTER_BUCKETS]  # up to 255

cdef struct AskedText:
    Asked head
    const Letters* letters  # by code
    const float* lengths
    Letters own
    int length
    TextMethod method
