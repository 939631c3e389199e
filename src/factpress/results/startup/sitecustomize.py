"""Python runs this first in each process of a step or an analysis, since PYTHONPATH leads here."""

import importlib
import os
import sys

if "FACTPRESS_REPORT" in os.environ:
    importlib.import_module("factpress_report")
_here = os.path.dirname(__file__)  # noqa: PTH120 (any version of Python may run this)
sys.path[:] = [entry for entry in sys.path if entry != _here]
_ours = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)  # the installation's own, which this one hid
except ImportError:
    sys.modules[__name__] = _ours
if os.environ.get("FACTPRESS_OBSERVED_PREFIX") == sys.prefix:
    importlib.import_module("factpress.results.python.run").join_run()
