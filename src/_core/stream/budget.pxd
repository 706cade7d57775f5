# What a DACL may spend on reviews, counted in sampled cases, so that no stream can slow it for long.

from libc.stdint cimport int64_t


cdef struct Budget:
    int64_t paid_until  # The work so far is paid for by the cases up to this id.
    int64_t price  # how many new cases pay for one sampled case
    int64_t most_saved


cdef inline bint can_afford(const Budget* budget, int64_t now) noexcept:
    return budget.paid_until <= now


cdef inline void spend(Budget* budget, int64_t now, int64_t sampled) noexcept:
    """A negative amount is a reward."""
    budget.paid_until = max(budget.paid_until, now - budget.most_saved * budget.price)
    budget.paid_until += sampled * budget.price
