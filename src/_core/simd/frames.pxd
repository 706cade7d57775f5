# Keeping large arrays off the stack while a search goes down the tree.

cdef extern from *:
    """
    #ifdef _MSC_VER
    #define uninlined_void __declspec(noinline) void
    #else
    #define uninlined_void __attribute__((noinline)) void
    #endif
    """
    # A function of this type keeps its arrays in its own frame. Inlined, they would take room in its
    # caller's for as long as that runs, and some threads have a stack of only 32 kB.
    ctypedef void uninlined_void
