"""Builds the extension with CMake. It is a top-level module, so a checkout's ``pyrec/`` finds the installed one."""

import runpy
import subprocess
import sys
from pathlib import Path

import pybind11
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class CMakeBuild(build_ext):
    def build_extension(self, extension: Extension) -> None:
        output = Path(self.get_ext_fullpath(extension.name)).resolve().parent
        options = [
            "-DPYREC_PYTHON=ON",
            f"-DCMAKE_LIBRARY_OUTPUT_DIRECTORY={output}",
            f"-DPython_EXECUTABLE={sys.executable}",
            f"-Dpybind11_DIR={pybind11.get_cmake_dir()}",
        ]
        # pip's build environment moves on every install, so an earlier configuration is of no use.
        subprocess.run(["cmake", "--fresh", "-S", Path(__file__).parent, "-B", self.build_temp, *options], check=True)
        cores = runpy.run_path(str(Path(__file__).parent / "pyrec/base/cores.py"))["usable_cores"]()
        subprocess.run(["cmake", "--build", self.build_temp, "--parallel", str(cores)], check=True)


setup(ext_modules=[Extension("_pyrec", sources=[])], cmdclass={"build_ext": CMakeBuild})
