"""Coordinate values as JSON, from which they come back as values of the same kind."""

import datetime as dt
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd


def as_index(values: Any) -> pd.Index:
    return pd.Index(list(values), tupleize_cols=False)


def encoded(value: Any) -> Any:
    """What JSON lacks becomes [kind, *parts]. An object of the user's own class becomes text."""
    match value:
        case _ if value is pd.NaT:
            return ["timestamp", "NaT", None]
        case dt.datetime() | np.datetime64():
            moment = pd.Timestamp(value)
            zone = getattr(moment.tz, "key", None) or getattr(moment.tz, "zone", None)
            return ["timestamp", moment.isoformat(), zone]
        case dt.timedelta() | np.timedelta64():
            return ["timedelta", str(pd.Timedelta(value))]
        case np.generic():
            return encoded(value.item())
        case None | bool() | int() | float() | str():
            return value
        case dt.date():
            return ["date", value.isoformat()]
        case dt.time():
            return ["time", value.isoformat()]
        case pd.Period():
            return ["period", value.ordinal, value.freqstr]
        case pd.Interval():
            return ["interval", encoded(value.left), encoded(value.right), value.closed]
        case tuple():
            return ["tuple", *map(encoded, value)]
        case Decimal():
            return ["decimal", str(value)]
        case bytes():
            return ["bytes", value.hex()]
    return str(value)


READERS: dict[str, Any] = {
    "timestamp": lambda text, zone: pd.Timestamp(text, tz=zone) if zone else pd.Timestamp(text),
    "timedelta": pd.Timedelta,
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "period": lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    "interval": pd.Interval,
    "tuple": lambda *parts: parts,
    "decimal": Decimal,
    "bytes": bytes.fromhex,
}


def decoded(stored: Any) -> Any:
    if not isinstance(stored, list):
        return stored
    kind, *parts = stored
    return READERS[kind](*map(decoded, parts))
