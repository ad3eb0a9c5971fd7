"""The check with which `prepare`, `coldstart` and `train` begin: what is missing, and what will not fit."""
