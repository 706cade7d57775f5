"""A placement decides which tree each case goes in, and hears of each case that comes or goes.

This one is flat: it puts all cases in one tree. mcl/by_class.pyx places them by class, and
stream/dacl.pyx by the policies of a stream. changes.pyx calls the methods in the order below.
"""


cdef class Placement:
    """Rows have the store's layout, and a group is the number of a tree."""

    def __cinit__(self, CaseBase cases not None, *arguments, **options):
        self.cases = cases

    def serve(self, CaseBase cases not None):
        """Go on with another case base, which is about to take over the cases of this one."""
        self.cases = cases

    # These decide, before anything has changed.

    cdef int check_schema(self, Schema schema) except -1:
        """Raise if cases with these columns could not be placed."""
        return 0

    cdef int admit(self, double* row, list originals) except -2:
        """The group of a new case, or DECLINED. The row is valid, and not yet in the store."""
        return 0

    cdef object groups_for(self, int first, object saved):
        """An int32 group for each row of a table appended from `first` on, or None for group 0.

        If the table is being loaded, `saved` has the groups that its cases were in.
        """
        return saved

    cdef int regroup(self, const double* old, const double* new, int group, list originals) except -1:
        """The group of a case that is about to be revised."""
        return group

    # These are told what has changed.

    cdef int entered(self, const double* row, int group) except -1:
        return 0

    cdef int left(self, const double* row, int group) except -1:
        """A case has gone, or a revision has replaced this row. Its codes are still valid."""
        return 0

    cdef int reshaped(self) except -1:
        """Columns were added or decided, or that was undone. The forest may be a new one."""
        return 0

    cdef int refenced(self) except -1:
        """The fences that tell wild values have been set again."""
        return 0

    # These follow each verb, once the library is whole again.

    cdef int next_to_forget(self) except -2:
        """The slot of a case that must now go, or NO_SLOT."""
        return NO_SLOT

    cdef int tidy(self, bint forgot) except -1:
        """Move cases or rebuild trees, and then report. `forgot` says whether any case had to go."""
        return 0
