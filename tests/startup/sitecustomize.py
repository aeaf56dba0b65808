"""For every process of the tests. Collecting less often spares a tenth of torch's import."""

import gc

gc.set_threshold(100_000, 20, 50)
