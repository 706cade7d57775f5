# Bounds for words and tags, from the postings of the query's tokens.
#
# Scores add up token by token, in an array with a place for each entry. For words, the weighty rare
# ones go first, and the long postings of the common ones are left unread once they could no longer
# lift a new entry among the best. That is MaxScore (Turtle and Flood 1995).

from libc.stdint cimport uint32_t
from libc.string cimport memset

from dacl._core.entries.postings cimport MOST_REPEATS, Posted, entry_of, repeats_of
from dacl._core.search.asked cimport AskedWords, TagSet
from dacl._core.search.searcher cimport Search


cdef enum:
    POSTINGS_PER_MEASURE = 48  # reading so many costs about as much as measuring one entry exactly
    MOST_RANKED_SCORES = 128

cdef struct Scores:
    # The two arrays follow it in memory.
    float* by_code
    int* met  # the codes that have a score
    int count


cdef inline size_t scores_size(int entries) noexcept nogil:
    return 64 + 8 * (<size_t>entries + 16)


cdef inline void clear_scores(Scores* scores, int entries) noexcept nogil:
    scores.by_code = <float*>memset(<char*>scores + 64, 0, 4 * <size_t>entries)
    scores.met, scores.count = <int*>(scores.by_code + entries), 0


cdef inline void add_score(Scores* scores, int* count, int code, float score) noexcept nogil:
    scores.met[count[0]] = code
    count[0] += scores.by_code[code] == 0
    scores.by_code[code] += score


cdef void score_word(const AskedWords* asked, int word, Scores* scores) noexcept nogil:
    cdef const Posted* posted = &asked.postings.at[asked.words[word].token]
    cdef const uint32_t* postings = posted.postings + posted.start
    cdef float weight = max(asked.words[word].weight / asked.own_score, 1e-20)
    cdef float base = asked.base, per_token = asked.per_token, repeats
    cdef int i, code, count = scores.count
    for i in range(posted.count):
        code = entry_of(postings[i])
        repeats = repeats_of(postings[i]) if repeats_of(postings[i]) < MOST_REPEATS else 1e7
        add_score(
            scores, &count, code,
            weight * repeats / (repeats + base + per_token * asked.postings.lengths[code]),
        )
    scores.count = count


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
        bounds[i] = distance_for(scores.by_code[codes[i]] * margin) if asked.own_score else 0


cdef float kth_score(const Scores* scores, int k) noexcept nogil:
    """The k-th highest score so far, or 0 if there are fewer."""
    cdef float best[MOST_RANKED_SCORES]
    cdef float score
    cdef int i, place
    if k > min(scores.count, <int>MOST_RANKED_SCORES):
        return 0
    memset(best, 0, k * sizeof(float))
    for i in range(scores.count):
        score, place = scores.by_code[scores.met[i]], k - 1
        if score > best[place]:
            while place and best[place - 1] < score:
                best[place] = best[place - 1]
                place -= 1
            best[place] = score
    return best[k - 1]


cdef inline float most_to_gain(const AskedWords* asked, int word) noexcept nogil:
    cdef const Posted* posted = &asked.postings.at[asked.words[word].token]
    cdef double repeats = posted.most_repeats
    cdef double share = repeats / (repeats + asked.base + asked.per_token * posted.least_length)
    return asked.words[word].weight / asked.own_score * share


cdef void search_words(Search* search, const AskedWords* asked, Scores* scores) noexcept nogil:
    cdef float bounds[AT_ONCE + 16]
    cdef int codes[AT_ONCE + 16]
    cdef float margin = score_margin(asked), needed = 0, score
    cdef double rest = 0
    cdef Py_ssize_t unread = 0, hopeful
    cdef int word, i, count = 0
    clear_scores(scores, asked.head.entries.count)
    for word in range(asked.count):
        rest += most_to_gain(asked, word)
        unread += asked.postings.at[asked.words[word].token].count
    for word in range(asked.count):
        # A score only grows, so the k-th so far is one that the last match will reach.
        if asked.postings.at[asked.words[word].token].count > scores.count:
            needed = min(<float>1, kth_score(scores, search.question.k + asked.unheld)) / margin / margin
            if rest * margin < needed:
                hopeful = 0
                for i in range(scores.count):
                    hopeful += scores.by_code[scores.met[i]] + <float>rest >= needed
                if hopeful * POSTINGS_PER_MEASURE < unread:
                    break
        score_word(asked, word, scores)
        unread -= asked.postings.at[asked.words[word].token].count
        rest = max(0.0, rest - most_to_gain(asked, word)) if unread else 0
    if unread == 0:
        needed = min(<float>1, kth_score(scores, search.question.k + asked.unheld)) / margin / margin
    for i in range(scores.count):
        score = (scores.by_code[scores.met[i]] + <float>rest) * margin
        bounds[count], codes[count] = distance_for(score), scores.met[i]
        count += score >= needed - <float>1e-7
        if count == AT_ONCE or (count and i == scores.count - 1):
            consider_entries(search, bounds, codes, count)
            count = 0


cdef void search_tags(Search* search, const TagSet* asked, Scores* scores) noexcept nogil:
    cdef float bounds[AT_ONCE + 16]
    cdef const Posted* posted
    cdef float shared
    cdef int token, i, first, code, count = 0
    clear_scores(scores, asked.head.entries.count)
    for token in range(asked.known):
        posted = &asked.postings.at[asked.tokens[token]]
        for i in range(posted.start, posted.start + posted.count):
            add_score(scores, &count, entry_of(posted.postings[i]), 1)
    for first in range(0, count, 256):
        for i in range(min(<int>AT_ONCE, count - first)):
            code = scores.met[first + i]
            shared = scores.by_code[code]
            bounds[i] = distance_for(
                shared / (asked.size + max(shared, <float>asked.postings.lengths[code]) - shared)
            )
        consider_entries(search, bounds, scores.met + first, min(<int>AT_ONCE, count - first))
