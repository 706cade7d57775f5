"""The case store: float64 rows in fixed pages, so that growing never copies."""

from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy, memset

from dacl._core.simd.pages cimport prefer_huge_pages
from dacl._core.tree.layout cimport (
    MAX_CASES, PAGE_ROWS, PAGE_SHIFT, Leaf, id_at, position_of, row_at, slot_at,
)


cdef enum:
    SLAB_BYTES = 4194304
    COMPACTION_STEPS = 16


cdef void open_store(Store* store, int width, int notes, bint forms) noexcept nogil:
    memset(store, 0, sizeof(Store))
    store.width = width
    store.notes = notes
    store.stride = 8 * (width + 2 + notes + ((width + 7) // 8 if forms else 0))


cdef void cut_slab(Store* store, char* slab, int pages) noexcept nogil:
    cdef int page
    store.slab_pages = store.page_count = pages
    for page in range(pages):
        store.pages[page] = slab + page * (PAGE_ROWS * store.stride)


cdef bint add_pages(Store* store, int wanted) noexcept nogil:
    cdef size_t page_bytes = PAGE_ROWS * store.stride
    cdef void* memory
    if wanted > store.page_room:
        memory = realloc(store.pages, 2 * wanted * sizeof(char*))
        if memory == NULL:
            return False
        store.pages, store.page_room = <char**>memory, 2 * wanted
    if store.page_count == 0 and wanted > 1 and wanted * page_bytes >= SLAB_BYTES:
        memory = malloc(wanted * page_bytes)
        if memory == NULL:
            return False
        prefer_huge_pages(memory, wanted * page_bytes)
        cut_slab(store, <char*>memory, wanted)
    while store.page_count < wanted:
        store.pages[store.page_count] = <char*>malloc(page_bytes)
        if store.pages[store.page_count] == NULL:
            return False
        store.page_count += 1
    return True


cdef void clear_rows(Store* store, int first) noexcept nogil:
    cdef int slot
    for slot in range(first, store.end):
        memset(row_at(store, slot), 0, store.stride)
        row_at(store, slot)[store.width] = store.next_id + (slot - first)


cdef int append_rows(Store* store, Py_ssize_t count) except -1:
    """Add rows with the next ids and return the first slot. They hold no case until linked."""
    cdef int first = store.end
    if count > MAX_CASES - first:
        raise ValueError(f"a library holds at most {MAX_CASES:,} cases")
    if not add_pages(store, (first + count + PAGE_ROWS - 1) >> PAGE_SHIFT):
        truncate(store, first)
        raise MemoryError(f"no memory for {count:,} more cases")
    store.end += count
    if count * store.stride < SLAB_BYTES:
        clear_rows(store, first)
    else:
        with nogil:
            clear_rows(store, first)
    return first


cdef void truncate(Store* store, int end) noexcept nogil:
    cdef int needed = (end + PAGE_ROWS - 1) >> PAGE_SHIFT
    cdef void* slab
    store.end = end
    while store.page_count > max(needed, store.slab_pages):
        store.page_count -= 1
        free(store.pages[store.page_count])
    if needed == 0 and store.slab_pages:
        free(store.pages[0])
        cut_slab(store, NULL, 0)
    elif needed < store.slab_pages:
        slab = realloc(store.pages[0], needed * (PAGE_ROWS * store.stride))
        if slab != NULL:
            cut_slab(store, <char*>slab, needed)


cdef int find_slot(const Store* store, int64_t case_id) noexcept nogil:
    """The slot of a stored case, or -1."""
    cdef int low = store.gap_end, high = store.end, middle
    if case_id < 0 or case_id >= store.next_id:
        return -1
    if low == high or case_id < id_at(store, low):
        low, high = 0, store.gap_start
    if low == high:
        return -1
    # Ids rise by at least one a slot, so this guess is right unless later rows were compacted.
    middle = max(<int64_t>low, high - 1 - max(0, id_at(store, high - 1) - case_id))
    while low < high:
        if id_at(store, middle) == case_id:
            return middle if leaf_cell(store, middle)[0] != NULL else -1
        if id_at(store, middle) < case_id:
            low = middle + 1
        else:
            high = middle
        middle = (low + high) >> 1
    return -1


cdef int next_live(const Store* store, int slot) noexcept nogil:
    """The first slot from this one on that holds a case, or `store.end`."""
    slot = max(slot, store.first)
    while slot < store.end and leaf_cell(store, slot)[0] == NULL:
        slot = store.gap_end if store.gap_start <= slot < store.gap_end else slot + 1
    return min(slot, store.end)


cdef void compact(Store* store) noexcept nogil:
    """Slide a few rows down over removed ones, so that memory goes back without a pause."""
    cdef Leaf* leaf
    cdef int _step
    store.first = next_live(store, 0)
    if store.gap_end == 0 and store.end - store.live <= store.live // 2 + PAGE_ROWS // 2:
        return
    for _step in range(COMPACTION_STEPS):
        if store.gap_end == store.end or store.live == 0:
            truncate(store, store.gap_start if store.live else 0)
            store.first = store.gap_start = store.gap_end = 0
            return
        leaf = leaf_cell(store, store.gap_end)[0]
        if leaf != NULL:
            if store.gap_start < store.gap_end:
                memcpy(row_at(store, store.gap_start), row_at(store, store.gap_end), store.stride)
                leaf_cell(store, store.gap_end)[0] = NULL
                slot_at(leaf, store.width, position_of(leaf, store.width, store.gap_end))[0] = (
                    store.gap_start
                )
                store.first = min(store.first, store.gap_start)
                if store.slid != NULL:
                    store.slid(store.listener, store.gap_end, store.gap_start)
            store.gap_start += 1
        store.gap_end += 1
