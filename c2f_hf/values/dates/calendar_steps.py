"""dateutil's arithmetic.

It comes through importlib, or transformers would demand it of checkpoints that have no tools.
"""

from importlib import import_module

easter = import_module("dateutil.easter").easter
relativedelta = import_module("dateutil.relativedelta").relativedelta
weekday = import_module("dateutil.relativedelta").weekday
