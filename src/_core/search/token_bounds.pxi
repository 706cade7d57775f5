# Bounds for words and tags, from the postings of the query's tokens.
#
# Scores add up token by token, in a list of the entries that were met. For words, the weighty rare
# ones go first, and the long postings of the common ones are left unread once they could no longer
# lift a new entry among the best. That is MaxScore (Turtle and Flood 1995).

from libc.stdint cimport uint16_t, uint32_t
from libc.string cimport memset

from dacl._core.entries.postings cimport MOST_REPEATS, Posted, entry_of, repeats_of
from dacl._core.search.asked cimport AskedWords, TagSet
from dacl._core.search.scratch cimport MOST_RANKED
from dacl._core.search.searcher cimport Search
from dacl._core.simd.lanes cimport at_most, count_lanes, lanes, load, pack, splat, store, vmax
from dacl._core.tree.layout cimport LANES


cdef enum:
    POSTINGS_PER_MEASURE = 16  # reading so many costs about as much as one more entry that might win

cdef struct Scores:
    # The arrays follow it in memory.
    int* places  # in the other two, by code. Place 0 has the score 0, for the entries that were not met
    int* codes
    float* sums
    int end


cdef inline size_t scores_size(int entries) noexcept nogil:
    return 64 + 12 * (<size_t>entries + 32)


cdef inline void clear_scores(Scores* scores, int entries) noexcept nogil:
    scores.places = <int*>memset(<char*>scores + 64, 0, 4 * <size_t>entries)
    scores.codes = scores.places + entries
    scores.sums = <float*>(scores.codes + entries + 32)
    scores.sums[0], scores.end = 0, 1


cdef inline void add_score(Scores* scores, int code, float score) noexcept nogil:
    """It has no branch, since whether an entry was met before is hard to foresee."""
    cdef int place = scores.places[code]
    cdef int is_new = place == 0
    score += scores.sums[place]
    place += scores.end & -is_new
    scores.places[code], scores.codes[place], scores.sums[place] = place, code, score
    scores.end += is_new


cdef void score_word(const AskedWords* asked, int word, Scores* scores) noexcept nogil:
    cdef const Posted* posted = &asked.postings.at[asked.words[word].token]
    cdef const uint32_t* postings = posted.postings + posted.start
    cdef float weight = max(asked.words[word].weight / asked.own_score, 1e-20)
    cdef float base = asked.base, per_token = asked.per_token, repeats
    cdef const uint16_t* lengths = asked.postings.lengths
    cdef float gains[AT_ONCE]
    cdef Scores own = scores[0]
    cdef int first, i, count
    for first in range(0, posted.count, 256):
        count = min(<int>AT_ONCE, posted.count - first)
        for i in range(count):
            gains[i] = lengths[entry_of(postings[i])]
        for i in range(count):
            repeats = repeats_of(postings[i]) if repeats_of(postings[i]) < MOST_REPEATS else 1e7
            gains[i] = weight * repeats / (repeats + base + per_token * gains[i])
        for i in range(count):
            add_score(&own, entry_of(postings[i]), gains[i])
        postings += count
    scores.end = own.end


cdef inline float score_margin(const AskedWords* asked) noexcept nogil:
    """More than the share by which a sum of scores in float32 can fall short."""
    return 1 + 2e-7 * (asked.count + 8)


cdef inline float distance_for(float score) noexcept nogil:
    return max(<float>0, <float>0.9999999 - score)


cdef inline void prepare_words(const AskedWords* asked, Scores* scores) noexcept nogil:
    cdef int word
    clear_scores(scores, asked.head.entries.count)
    for word in range(asked.count):
        score_word(asked, word, scores)


cdef inline void bound_words(
    const AskedWords* asked, const Scores* scores, const int* codes, int count, float* bounds
) noexcept nogil:
    cdef float margin = score_margin(asked)
    cdef int i
    for i in range(count):
        bounds[i] = distance_for(scores.sums[scores.places[codes[i]]] * margin) if asked.own_score else 0


cdef float score_reached(const Scores* scores, int k) noexcept nogil:
    """A score that at least k entries have so far, and not many more. It is 0 if that is unknown."""
    cdef float bests[MOST_RANKED + 2 * LANES]
    cdef int rows = min(k // 16 + 2, <int>MOST_RANKED // 16 + 2), row, i
    cdef lanes best
    if k > MOST_RANKED:
        return 0
    # The best of each of a few dozen interleaved parts are different entries.
    store(scores.sums + scores.end, splat(0))
    for row in range(rows):
        best = splat(0)
        i = 1 + 16 * row
        while i < scores.end:
            best, i = vmax(best, load(scores.sums + i)), i + 16 * rows
        store(bests + 16 * row, best)
    cdef float reached = 0
    cdef int as_high
    for i in range(16 * rows):
        as_high = 0
        for row in range(rows):
            as_high += count_lanes(at_most(splat(bests[i]), load(bests + 16 * row)))
        reached = max(reached, bests[i] if as_high >= k else 0)
    return reached


cdef inline float most_to_gain(const AskedWords* asked, int word) noexcept nogil:
    cdef const Posted* posted = &asked.postings.at[asked.words[word].token]
    cdef double repeats = posted.most_repeats
    cdef double share = repeats / (repeats + asked.base + asked.per_token * posted.least_length)
    return asked.words[word].weight / asked.own_score * share


cdef inline float score_needed(
    const Search* search, const AskedWords* asked, const Scores* scores
) noexcept nogil:
    """A score only grows, so the k-th so far is one that the last match will reach."""
    cdef float margin = score_margin(asked), reached = score_reached(scores, search.question.k + asked.unheld)
    return min(<float>1, reached) / margin / margin


cdef inline void keep_scores_from(Scores* scores, float least) noexcept nogil:
    """Drop the entries that score less. The list can then take no more."""
    cdef unsigned enough
    cdef int i, kept = 1
    for i in range(1, scores.end, 16):
        enough = at_most(splat(least), load(scores.sums + i)) & first_lanes(scores.end - i)
        kept += pack(enough, scores.sums + i, scores.codes + i, scores.sums + kept, scores.codes + kept)
    scores.end = kept


cdef void search_words(Search* search, const AskedWords* asked, Scores* scores) noexcept nogil:
    cdef float margin = score_margin(asked), needed = 0
    cdef double rest = 0, weights = 0, repeats, gain
    cdef Py_ssize_t unread = 0
    cdef int word, i, hopeful, code, read = 0
    clear_scores(scores, asked.head.entries.count)
    for word in range(asked.count):
        rest += most_to_gain(asked, word)
        unread += asked.postings.at[asked.words[word].token].count
    for word in range(asked.count):
        if 4 * asked.postings.at[asked.words[word].token].count > scores.end:
            needed = score_needed(search, asked, scores)
            if rest * margin < needed:
                hopeful = 0
                for i in range(1, scores.end):
                    hopeful += scores.sums[i] + <float>rest >= needed
                if <Py_ssize_t>hopeful * POSTINGS_PER_MEASURE < unread:
                    break
        score_word(asked, word, scores)
        unread -= asked.postings.at[asked.words[word].token].count
        rest = max(0.0, rest - most_to_gain(asked, word)) if unread else 0
        read = word + 1
    if unread == 0:
        needed = score_needed(search, asked, scores)
    for word in range(read, asked.count):
        weights += asked.words[word].weight / asked.own_score
    keep_scores_from(scores, needed / margin - <float>(rest + 1e-7))
    # An entry gains most if it has every unread word, as often as it has any word.
    for i in range(1, scores.end):
        code = scores.codes[i]
        repeats = asked.postings.most_repeats[code]
        repeats = repeats if repeats < MOST_REPEATS else 1e7
        gain = weights * repeats / (repeats + asked.base + asked.per_token * asked.postings.lengths[code])
        scores.sums[i] = distance_for((scores.sums[i] + <float>min(gain, rest)) * margin)
    consider_scored(search, scores, distance_for(needed - <float>1e-7))


cdef void search_tags(Search* search, const TagSet* asked, Scores* scores) noexcept nogil:
    cdef const Posted* posted
    cdef float shared
    cdef int token, i
    clear_scores(scores, asked.head.entries.count)
    cdef Scores own = scores[0]
    for token in range(asked.known):
        posted = &asked.postings.at[asked.tokens[token]]
        for i in range(posted.start, posted.start + posted.count):
            add_score(&own, entry_of(posted.postings[i]), 1)
    for i in range(1, own.end):
        shared = own.sums[i]
        own.sums[i] = distance_for(
            shared / (asked.size + max(shared, <float>asked.postings.lengths[own.codes[i]]) - shared)
        )
    consider_scored(search, &own, 1)
