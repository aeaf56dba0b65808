"""What all models of the package share."""

from pathlib import Path
from typing import Any

from torch import nn
from transformers import PreTrainedModel

from ..checkpoint.provenance import check_one_run
from ..checkpoint.weights_file import seal
from .saving import PrivateByDefault


class BaseModel(PrivateByDefault, PreTrainedModel):
    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """As in transformers, and with the very outputs that the model gave before it was saved."""
        if pretrained_model_name_or_path is not None:
            check_one_run(Path(pretrained_model_name_or_path, kwargs.get("subfolder") or ""))
        loaded = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        for weight in (loaded[0] if isinstance(loaded, tuple) else loaded).parameters():
            # A weight that is mapped from the file may be unaligned, and then sums round otherwise.
            if weight.is_cpu and weight.data_ptr() % 64:
                weight.data = weight.data.clone()
        return loaded

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        """As in transformers, with a checksum in the weights, which any user may read."""
        super().save_pretrained(save_directory, *args, **kwargs)
        if self.should_save_on_this_rank(args[0] if args else kwargs.get("is_main_process", True)):
            for path in Path(save_directory).glob("model*.safetensors"):
                seal(path)

    def as_asked(self, output: Any, return_dict: bool | None) -> Any:
        """The output of `forward`, or its values as a tuple."""
        is_dict = self.config.return_dict if return_dict is None else return_dict
        return output if is_dict else output.to_tuple()

    def _init_weights(self, module: nn.Module) -> None:
        for name, parameter in module.named_parameters(recurse=False):
            if isinstance(module, nn.Embedding):
                nn.init.normal_(parameter, std=0.1)
                is_loaded = getattr(parameter, "_is_hf_initialized", False)
                if module.padding_idx is not None and not is_loaded:
                    nn.init.zeros_(parameter[module.padding_idx])
            elif name.startswith("bias"):
                nn.init.zeros_(parameter)
            else:
                nn.init.xavier_uniform_(parameter)
