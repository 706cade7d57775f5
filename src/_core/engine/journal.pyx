"""What an engine tells whoever records its changes. `dacl.storage` writes them to a file."""


cdef class Journal:
    """The engine calls `begin` and `commit` around each outermost change, holding the lock.

    In between it adds to `touched` the arrival id of each case that comes, changes, moves or goes,
    sets `reconfigured` if the settings change, and sets `learned` if only their small part of that
    name does. That takes no Python code, so Ctrl-C cannot cut it short. The journal clears all three
    once it has recorded them.
    """

    def __cinit__(self):
        self.touched = []

    def begin(self):
        """Raise if no change can be recorded now."""

    def commit(self):
        """Record what has changed. The library may be read meanwhile."""

    def check(self, value, str place):
        """Raise if a user's value could not be recorded. Nothing has changed yet."""

    def check_column(self, name, attribute):
        """Raise if a new column could not be recorded."""

    def supersede(self, successor):
        """Record a whole library in place of the present one, which is about to become it.

        Unless `superseded` follows, the journal goes back to the present one.
        """

    def superseded(self):
        """The library has become its successor."""

    def close(self, library):
        """Record all that is left of the library whose engine this serves, and take no more."""
