from dacl._core.encoding.query cimport Query
from dacl._core.engine.predictor cimport Predictor


cdef object solution_of(Predictor rule, Query query, dict asked)
cdef dict chances_of(Predictor rule, Query query, dict asked)
cdef tuple evidence_of(Predictor rule, Query query, dict asked)
