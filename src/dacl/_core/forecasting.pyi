from dacl._core.drift import Forecaster
from dacl._core.grouped import Grouped

class Forecasting(Grouped):
    @property
    def _forecaster(self) -> Forecaster: ...
