"""Hatch runs this as it builds a wheel, to give each shipped checkpoint its copy of the code."""

import json
import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CarriedCodeHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        # By its path, as the package can't be imported before its dependencies are installed.
        module = runpy.run_path(str(Path(self.root, "c2f_hf", "checkpoint", "carried_code.py")))
        for config in Path(self.root).glob("c2f_hf/checkpoints/*/config.json"):
            folder = config.parent.relative_to(self.root)
            language = json.loads(config.read_bytes())["language"]
            code = module["whole_code"](language, kind=language)  # as for each that ships
            if version == "editable":  # git ignores the clone's copy
                module["write_files"](config.parent, code)
            else:
                module["write_files"](self._scratch.name / folder, code)
                build_data["force_include"][str(self._scratch.name / folder)] = folder.as_posix()

    def finalize(self, *_: Any) -> None:
        self._scratch.cleanup()
