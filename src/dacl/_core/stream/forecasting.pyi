from dacl._core.mcl.sub_libraries import Grouped
from dacl._core.stream.drift import Forecaster

class Forecasting(Grouped):
    @property
    def _forecaster(self) -> Forecaster: ...
