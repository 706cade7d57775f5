include "traversal.pxi"
