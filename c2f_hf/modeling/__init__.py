"""The model on transformers' side. Importing this registers it, and its pipeline."""

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    PreTrainedConfig,
)
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration_c2f import TASK, C2FConfig
from .modeling_c2f import C2FForSemanticParsing
from .pipeline_c2f import SemanticParsingPipeline
from .tokenization_c2f import C2FTokenizer

AutoConfig.register(C2FConfig.model_type, C2FConfig)
AutoModel.register(C2FConfig, C2FForSemanticParsing)
AutoModelForSeq2SeqLM.register(C2FConfig, C2FForSemanticParsing)
# Under no real config, so that it is found by its name. Only then does it win over a checkpoint's
# own copy under `trust_remote_code`, as the model does; a copy may be from another release.
AutoTokenizer.register(type("NoConfig", (PreTrainedConfig,), {}), C2FTokenizer)
PIPELINE_REGISTRY.register_pipeline(TASK, SemanticParsingPipeline, pt_model=AutoModelForSeq2SeqLM)
