"""Values to and from R. Every number crosses as float64, and is copied."""

from typing import Any

import numpy as np


def to_r(value: object) -> Any:
    """Arrays and numbers as doubles, text as character, bytes as raw, a bool as logical."""
    from rpy2 import rinterface

    if value is None:
        return rinterface.NULL
    if isinstance(value, bool | str):
        return value
    if isinstance(value, bytes):
        return rinterface.ByteSexpVector.from_memoryview(memoryview(value))
    if isinstance(value, list | tuple) and value and isinstance(value[0], str):
        return rinterface.StrSexpVector(value)
    array = np.asarray(value, dtype=np.float64)
    vector = rinterface.FloatSexpVector.from_memoryview(array.ravel(order="F").data)
    if array.ndim > 1:
        vector.do_slot_assign("dim", rinterface.IntSexpVector(array.shape))
    return vector


def from_r(value: Any) -> Any:
    """Lists as dicts or lists, character as a list, raw as bytes, and the rest as float64."""
    from rpy2 import rinterface
    from rpy2.rinterface_lib import openrlib

    if isinstance(value, type(rinterface.NULL)):
        return None
    if isinstance(value, rinterface.ListSexpVector):
        items = [from_r(item) for item in value]
        if "names" not in list(value.list_attrs()):
            return items
        return dict(zip(value.do_slot("names"), items, strict=True))
    if isinstance(value, rinterface.StrSexpVector):
        return [None if text is rinterface.NA_Character else text for text in value]
    if isinstance(value, rinterface.ByteSexpVector):
        return bytes(openrlib.ffi.buffer(openrlib.RAW(value.__sexp__._cdata), len(value)))
    # A view would change once R collects the vector.
    view = np.asarray(value)
    array = view.astype(np.float64)
    if view.dtype.kind == "i":
        array[view == np.iinfo(np.int32).min] = np.nan
    return array
