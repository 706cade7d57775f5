include "strategies.pxi"
