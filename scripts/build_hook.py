"""Hatch runs this as it builds a wheel, to give each shipped checkpoint its copy of the code."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CarriedCodeHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        if version == "editable":  # `checkpoint_path` keeps a clone's copy up to date
            return
        # By its path, as the package can't be imported before its dependencies are installed.
        module = runpy.run_path(str(Path(self.root, "c2f_hf", "runtime", "carried_code.py")))
        for config in Path(self.root).glob("c2f_hf/checkpoints/*/config.json"):
            folder = config.parent.relative_to(self.root)
            module["write_files"](self._scratch.name / folder, module["carried_code"]())
            build_data["force_include"][str(self._scratch.name / folder)] = folder.as_posix()

    def finalize(self, *_: Any) -> None:
        self._scratch.cleanup()
