"""Structured argmax as a layer, for any PyTorch model. Nothing here knows of the parser."""

from .dependency_tree import DependencyTree
from .estimators import SPIGOT, Pipeline, StraightThrough, StructuredAttention
from .labelled_graph import LabelledGraph
from .layer import StructuredArgmax
from .linear_constraints import LinearConstraints
from .losses import hinge_loss, likelihood_loss
from .one_of_k import OneOfK
from .structure import Structure

__all__ = [
    "SPIGOT",
    "DependencyTree",
    "LabelledGraph",
    "LinearConstraints",
    "OneOfK",
    "Pipeline",
    "StraightThrough",
    "Structure",
    "StructuredArgmax",
    "StructuredAttention",
    "hinge_loss",
    "likelihood_loss",
]
