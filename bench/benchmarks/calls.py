"""The public calls and the commands, with default models."""

from . import operations
from .common import SIZES, _Timed, _Weighed


class Data(_Weighed):
    operations = operations.DATA
    params = (SIZES, list(operations))


class Protocols(_Timed):
    operations = operations.PROTOCOLS | operations.COMPARISONS
    params = (SIZES, list(operations))


class Ranker(_Timed):
    operations = operations.RANKER
    params = (SIZES, list(operations))


class Blend(_Timed):
    operations = operations.BLEND
    params = (SIZES, list(operations))


class Commands(_Timed):
    operations = operations.COMMANDS
    params = (SIZES, list(operations))
