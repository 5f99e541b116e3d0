"""An experiment's report, with its tables and figures."""
