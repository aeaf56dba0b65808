"""All the code that a checkpoint carries. Importing it registers the model with transformers.

The folder is flat because transformers follows only sibling imports when it saves this code.
"""

from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration_c2f import TASK, C2FConfig
from .modeling_c2f import C2FForSemanticParsing
from .pipeline_c2f import SemanticParsingPipeline
from .tokenization_c2f import C2FTokenizer

AutoConfig.register(C2FConfig.model_type, C2FConfig)
AutoModel.register(C2FConfig, C2FForSemanticParsing)
AutoModelForSeq2SeqLM.register(C2FConfig, C2FForSemanticParsing)
AutoTokenizer.register(C2FConfig, C2FTokenizer)
PIPELINE_REGISTRY.register_pipeline(TASK, SemanticParsingPipeline, pt_model=AutoModelForSeq2SeqLM)
