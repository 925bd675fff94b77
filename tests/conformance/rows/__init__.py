"""Holds a module for each CLI. Its `ROWS` lists the ways to run it, with the usual one first."""

from importlib import import_module
from pkgutil import iter_modules

ROWS = {
    row.name: row
    for module in iter_modules(__path__)
    for row in import_module(f"{__name__}.{module.name}").ROWS
}
