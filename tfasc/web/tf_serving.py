"""The JSON of TF Serving's REST API: requests by row or by column, their answers, a model's status and its metadata."""

import base64
import json
import threading
from typing import Any

import numpy as np

from tfasc.audio import OverLimit, check_wanted
from tfasc.errors import UserError, suggest
from tfasc.inference.inputs import Arrays
from tfasc.web.signatures import Signature, Tensor

MAX_ROWS = 4096
MAX_CONTAINERS = 200_000  # Of lists, objects and strings, each of which takes far more memory than its text.
DTYPES = {"f": "DT_FLOAT", "i": "DT_INT32", "b": "DT_BOOL", "O": "DT_STRING", "S": "DT_STRING"}  # By NumPy's kind.
JSON_TYPES: dict[str, set[type]] = {"f": {int, float}, "i": {int}}  # What an input of each kind takes.
_parsing = threading.Lock()  # A parsed request is many times its size, and threads would not parse any sooner.


def _bytes(value: Any) -> bytes:
    if isinstance(value, str):
        return value.encode(errors="replace")
    if not isinstance(value, dict) or set(value) != {"b64"} or not isinstance(value["b64"], str):
        raise UserError('Binary input must be a list of {"b64": "..."}.')
    letters = "".join(value["b64"].split())  # The real server skips white space, and needs no padding.
    padded = letters if letters.endswith("=") else letters + "=" * (-len(letters) % 4)
    try:
        return base64.b64decode(padded, validate=True)
    except ValueError:
        raise UserError("A b64 value is not base64. Use the standard alphabet, with + and /.") from None


def _leaf_types(values: list[Any]) -> set[type]:
    types = set(map(type, values))
    if types == {list}:
        return set().union(*map(_leaf_types, values))
    return types


def _array(name: str, values: Any, tensor: Tensor) -> np.ndarray:
    if not isinstance(values, list) or not values:
        raise UserError(f"The input {name} must be a list with a value for each row.")
    if len(values) > MAX_ROWS:
        raise OverLimit(f"The input {name} has {len(values):,} rows; the limit is {MAX_ROWS:,}.")
    if tensor.dtype == object:
        return np.array([_bytes(value) for value in values], object)
    mistake = UserError(f"The input {name} must be {tensor.dtype} of shape {list(tensor.shape)}, where -1 is any size.")
    try:
        with np.errstate(over="ignore"):  # That gives infinity, which the model refuses.
            array = np.array(values, tensor.dtype)
    except (ValueError, TypeError, OverflowError):
        raise mistake from None
    if array.ndim != len(tensor.shape) or any(size not in (-1, got) for size, got in zip(tensor.shape, array.shape)):
        raise mistake
    if not _leaf_types(values) <= JSON_TYPES[tensor.dtype.kind]:  # NumPy would round, and read text as numbers.
        raise mistake
    return array


def _is_named(value: Any) -> bool:
    return isinstance(value, dict) and set(value) != {"b64"}


def _columns(body: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """The values of each input. Those of a lone input need not be named."""
    if "inputs" in body:
        columns = body["inputs"] if _is_named(body["inputs"]) else {names[0]: body["inputs"]}
    elif not isinstance(rows := body["instances"], list) or not rows:
        raise UserError('"instances" must be a list with a value for each row.')
    elif not _is_named(rows[0]):
        columns = {names[0]: rows}
    elif all(_is_named(row) and set(row) == set(rows[0]) for row in rows):
        columns = {name: [row[name] for row in rows] for name in rows[0]}
    else:
        raise UserError('Each of the "instances" must name the same inputs.')
    if set(columns) != set(names):
        raise UserError(f"This signature takes these inputs, by name: {', '.join(names)}.")
    return columns


def _parsed(content: bytes, signatures: dict[str, Signature]) -> tuple[Signature, Arrays, bool]:
    """The signature, its inputs, and whether they came by row."""
    if sum(content.count(mark) for mark in (b"[", b"{", b'"')) > MAX_CONTAINERS:
        raise OverLimit(f"The request has over {MAX_CONTAINERS:,} brackets and quotes, which is the limit.")
    try:
        body = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UserError(f"The request is not JSON: {error}.") from None
    if not isinstance(body, dict) or ("instances" in body) == ("inputs" in body):
        raise UserError('The request must be an object with either "instances" or "inputs".')
    name = str(body.get("signature_name") or "serving_default")[:100]
    if name not in signatures:
        raise UserError(f'Serving signature name: "{name}" not found in signature def. {suggest(name, signatures)}')
    signature = signatures[name]
    columns = _columns(body, list(signature.inputs))
    inputs = {key: _array(key, columns[key], tensor) for key, tensor in signature.inputs.items()}
    return signature, inputs, "instances" in body


def _plain(values: np.ndarray) -> list[Any]:
    if DTYPES[values.dtype.kind] != "DT_STRING":
        return values.tolist()
    as_text = np.frompyfunc(lambda value: value.decode() if isinstance(value, bytes) else value, 1, 1)
    return as_text(values).tolist()


def predict(content: bytes, signatures: dict[str, Signature], max_seconds: float) -> dict[str, Any]:
    """The answer to a request. A lone output is not named."""
    with _parsing:
        check_wanted()
        signature, inputs, by_row = _parsed(content, signatures)
    columns = {name: _plain(values) for name, values in signature.run(inputs, max_seconds).items()}
    if len(columns) == 1:
        (outputs,) = columns.values()
        return {"predictions" if by_row else "outputs": outputs}
    if by_row:
        return {"predictions": [dict(zip(columns, row)) for row in zip(*columns.values())]}
    return {"outputs": columns}


def status(version: int) -> dict[str, Any]:
    state = {"version": str(version), "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    return {"model_version_status": [state]}


def _tensor_infos(tensors: dict[str, Tensor]) -> dict[str, Any]:
    infos = {}
    for name, tensor in tensors.items():
        shape = {"dim": [{"size": str(size), "name": ""} for size in tensor.shape], "unknown_rank": False}
        infos[name] = {"dtype": DTYPES[tensor.dtype.kind], "tensor_shape": shape, "name": f"{name}:0"}
    return infos


def metadata(name: str, version: int, signatures: dict[str, Signature]) -> dict[str, Any]:
    definitions = {
        key: {
            "inputs": _tensor_infos(signature.inputs),
            "outputs": _tensor_infos(signature.outputs),
            "method_name": "tensorflow/serving/predict",
        }
        for key, signature in signatures.items()
    }
    return {
        "model_spec": {"name": name, "signature_name": "", "version": str(version)},
        "metadata": {"signature_def": {"signature_def": definitions}},
    }
