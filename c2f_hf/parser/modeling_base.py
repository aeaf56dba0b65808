"""What all models of the package share."""

from torch import nn
from transformers import PreTrainedModel


class BaseModel(PreTrainedModel):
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
