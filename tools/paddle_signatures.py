"""Read the op signatures out of Paddle's wheel: from its headers, and by calling `GetOpInfo`.

`python tools/paddle_signatures.py` renews the tables in `dialects`. It needs Linux on x86-64.
"""

import ctypes
import json
import mmap
import os
import re
import struct
from pathlib import Path

import paddle

WHEEL = Path(paddle.__file__).parent
LIBRARY = WHEEL / "base" / "libpaddle.so"
HEADERS = WHEEL / "include/paddle/fluid/pir/dialect/operator/ir"
TABLES = Path(__file__).parents[1] / "dialects"

KINDS = {
    "pir::BoolAttribute": "bool",
    "pir::Int32Attribute": "i32",
    "pir::Int64Attribute": "i64",
    "pir::FloatAttribute": "f32",
    "pir::DoubleAttribute": "f64",
    "pir::StrAttribute": "str",
    "paddle::dialect::ScalarAttribute": "scalar",
    "paddle::dialect::IntArrayAttribute": "intarray",
    "paddle::dialect::DataTypeAttribute": "dtype",
    "paddle::dialect::PlaceAttribute": "place",
}
TRAITS = {"InplaceTrait": "inplace", "SideEffectTrait": "side_effect"}
CONSTANTS = {"true": True, "false": False, "INT64_MAX": 2**63 - 1}

# Paddle's shape functions that only copy or broadcast the types of operands.
RULES = {
    r"Unchanged(Multi|Array)?InferMeta(CheckAxis)?|General\w+aryGradInferMeta": "like",
    r"ElementwiseInferMeta": "broadcast",
    r"CompareInferMeta|LogicalBinaryInferMeta|IsfiniteInferMeta": "predicate",
}


def string(address):
    return ctypes.string_at(*struct.unpack("QQ", ctypes.string_at(address, 16))).decode()


def vector(address, size):
    return range(*struct.unpack("QQ", ctypes.string_at(address, 16)), size)


def strings(address):
    return [string(each) for each in vector(address, 32)]


def flags(address, count):
    return struct.unpack(f"{count}?", ctypes.string_at(address, count))


def kind(name):
    inner = re.fullmatch(r"pir::ArrayAttribute<(.*)>", name)
    return f"{KINDS[inner[1]]}[]" if inner else KINDS[name]


def slot(address, marks):
    is_list = re.match(r"pir::VectorType|.*IntArrayAttribute", string(address + 32))
    flagged = zip(marks, flags(address + 64, len(marks)), strict=True)
    return string(address) + "[]" * bool(is_list) + "".join(mark for mark, on in flagged if on)


def op_info(symbol):
    """The row of an op. libstdc++ lays the members of a tuple out last to first."""
    buffer = ctypes.create_string_buffer(1024)
    ctypes.CDLL(LIBRARY)[symbol](buffer)
    runtime = ctypes.addressof(buffer) + 32
    results, attributes, operands = (runtime + 344 + 24 * each for each in range(3))
    rule = next((v for k, v in RULES.items() if re.fullmatch(k, string(runtime))), None)
    names = [string(each) for each in vector(operands, 72)]
    ruled = [name for name in strings(runtime + 32) if name in names]
    return {
        "operands": [slot(each, ("?", "!", "*")) for each in vector(operands, 72)],
        "attributes": [f"{string(a)}:{kind(string(a + 32))}" for a in vector(attributes, 96)],
        "results": [slot(each, "?~") for each in vector(results, 72)],
        "kernel": [string(runtime + 56)],
        "data_type": strings(runtime + 112),
        "backend": strings(runtime + 136),
        "inplace": [f"{string(each)}<{string(each + 32)}" for each in vector(runtime + 160, 64)],
        "type_rule": [rule, *ruled] if rule and ruled else [],
    }, {
        "extra_args": strings(runtime + 208),
        "skip_transform_inputs": strings(runtime + 232),
        "data_format_tensors": strings(runtime + 312),
        "traits": [
            trait
            for trait, on in zip(
                ("is_onednn_only", "dynamic_fallback"), flags(runtime + 336, 2), strict=True
            )
            if on
        ],
    }


def converted(cls, operands):
    """The operands that Paddle casts to the kernel's dtype. It asks what dtype each has now."""
    symbol = (
        f"_ZN6paddle7dialect{len(cls)}{cls}19GetKernelTypeForVarERKNSt7__cxx1112basic_string"
        "IcSt11char_traitsIcESaIcEEERKN3phi8DataTypeESD_"
    )
    ask = getattr(ctypes.CDLL(LIBRARY), symbol, None)
    given, wanted = ctypes.c_int(10), ctypes.c_int(11)
    for each in operands if ask else ():
        text = ctypes.create_string_buffer(re.match(r"\w+", each)[0].encode())
        std_string = struct.pack("QQ16x", ctypes.addressof(text), len(text.value))
        if ask(std_string, ctypes.byref(given), ctypes.byref(wanted)) == given.value:
            yield each


def defaults(declaration):
    """The default arguments of the op's first `Build`."""
    build = re.search(r"void Build\((.*?)\);", declaration, re.DOTALL)
    values = {}
    for name, text in re.findall(r'(\w+) ?= ?(\{.*?\}|".*?"|[^,]+)', build[1] if build else ""):
        if name == "place" or "UNDEFINED" in text:
            values[name] = "cpu" if "CPU" in text else None
        elif "DataType::" in text:
            values[name] = text.rpartition(":")[2].lower()
        else:
            literal = re.sub(r"(?<=[\d.])[fL]+\b", "", text).replace("{", "[").replace("}", "]")
            values[name] = eval(literal, {"__builtins__": {}}, CONSTANTS)
    return values


def exported_classes(namespace):
    pattern = rb"_ZN6paddle%s7dialect\d+(\w+?Op)9GetOpInfoB5cxx11Ev(?=\0)" % namespace
    with LIBRARY.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        return {each[1].decode(): each[0].decode() for each in re.finditer(pattern, data)}


def declared_classes():
    text = "".join((HEADERS / name).read_text() for name in ("pd_op.h", "manual_op.h"))
    for declaration in re.split(r"\nclass ", text)[1:]:
        if name := re.search(r'return "pd_op\.(\w+)"', declaration):
            yield re.search(r"(\w+Op)\b", declaration)[1], name[1], declaration


def tables():
    """The text of both tables, by file name."""
    plain, onednn, names = [], [], {}
    symbols = exported_classes(b"")
    for cls, name, declaration in declared_classes():
        names[cls] = name
        if cls in symbols:
            row, _ = op_info(symbols[cls])
            casts = set(converted(cls, row["operands"]))
            row["operands"] = [each + "^" * (each in casts) for each in row["operands"]]
            given = defaults(declaration)
            row["defaults"] = [json.dumps(given, separators=(",", ":"))] if given else []
            row["traits"] = [trait for mark, trait in TRAITS.items() if mark in declaration]
            plain.append({"op": [name]} | row)
    kernels = paddle.core._get_registered_phi_kernels()
    for cls, symbol in exported_classes(b"6onednn").items():
        row, extras = op_info(symbol)
        name = names.get(cls) or re.sub(r"(?<=.)(?=[A-Z])", "_", cls[:-2]).lower()
        extras["traits"] += ["inplace"] * name.endswith("_")
        keys = "".join(kernels.get(row["kernel"][0], []))
        extras["dtypes"] = sorted(re.findall(r"ONEDNN, (\w+)\)", keys))
        onednn.append({"op": [name]} | row | extras)
    onednn.sort(key=lambda row: row["op"])
    return {"signatures.tsv": tsv(plain), "onednn_signatures.tsv": tsv(onednn)}


def tsv(rows):
    lines = [rows[0], *(map(",".join, row.values()) for row in rows)]
    return "".join("\t".join(line) + "\n" for line in lines)


if __name__ == "__main__":
    for file, text in tables().items():
        (TABLES / file).write_text(text)
    os._exit(0)  # Paddle can hang as it exits.
