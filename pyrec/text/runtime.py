"""onnxruntime with its telemetry off. Import it from here alone."""

import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when onnxruntime starts

import onnxruntime

__all__ = ["onnxruntime", "quantize_dynamic"]

onnxruntime.disable_telemetry_events()  # for builds that ignore the variable, and a program that imported it first


def quantize_dynamic(source: Path, target: Path, **options: bool) -> None:
    from onnxruntime import quantization  # it needs onnx, of the `export` extra

    quantization.quantize_dynamic(source, target, **options)
