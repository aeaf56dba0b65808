"""What a kind of schema supplies: a schema, a linker and a renderer."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from os import PathLike
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from ..languages.grammar import Grammar
from ..search.network import NetworkSource
from ..text.codec import Codec, Tools
from ..text.language import State
from .items import Item
from .ranker import Features, Ranker
from .request import Candidate, Request, Result


class HoleScores(NamedTuple):
    """What the network says of one hole."""

    likeliest: list[tuple[float, int]]  # routes to values, each after its log-probability
    generated: np.ndarray  # log (1 − g)·p_vocab; empty unless the language is JSON
    starts: np.ndarray  # log sᵢ, for each word and then each item
    copied: np.ndarray  # g·sᵢ


class Extension(NamedTuple):
    """One way to fill the next hole.

    Args:
        log_prob: The network's.
        route: What the network is told of the value: its id, or the span that it is copied from.
        filling: The sketch with this value too.
        features: What counts against the value, by the ranker's names.
    """

    log_prob: float
    route: int
    filling: "Filling"
    features: Features = {}


class Filling(Protocol):
    """A sketch, filled up to some hole."""

    @property
    def is_done(self) -> bool: ...

    def extensions(self, scores: HoleScores, count: int) -> Iterable[Extension]:
        """Those that the schema admits: at least the `count` best, in any order."""


class LinkedRequest(Request, ABC):
    """A request whose words are tied to a schema, and that is decoded within it.

    An output's `state` has the `filling` that `render` is to spell.

    Args:
        codec, utterance, fields: The codec, the words that it cut, and what it made of those.
    """

    least_routes: ClassVar[int] = 10  # that the network offers for a hole
    is_reranked: ClassVar[bool] = False  # whether `render` adds features that have a weight
    margin: ClassVar[float] = math.inf  # of log-probability, that those features can't make up

    @abstractmethod
    def begin(self, sketch: Sequence[str]) -> Filling | None:
        """The sketch before its first hole, or None if the schema doesn't admit it."""

    def needs_likeliest(self, filling: Any) -> bool:
        """Whether the next hole's `extensions` read `likeliest`, which takes time to find."""
        return True

    def sketch_starts(
        self, encoded: Callable[[str], np.ndarray | None], ranker: Ranker, longest: int
    ) -> list[State]:
        """The grammar's states from which sketches of up to `longest` tokens are sought.

        The first gets the beam, and each other at least one sketch. With none, there is no search.
        `encoded` gives the encoder's outputs for this request, by their names.
        """
        return [Grammar.start]

    def with_leads(
        self, found: Sequence[Candidate], meanings: Sequence[object], ranker: Ranker
    ) -> list[Candidate]:
        """Each with its lead: its log-odds against all that mean something else."""
        scores = np.array([ranker.score(candidate.features) for candidate in found])
        ranked = []
        for candidate, meaning in zip(found, meanings, strict=True):
            agrees = np.array([other == meaning for other in meanings])
            lead = np.logaddexp.reduce(scores[agrees]) - np.logaddexp.reduce(scores[~agrees])
            if "sketch_ids" in self.fields:  # no other sketch was searched
                lead = min(lead, candidate.features["log_odds"])
            features = {**candidate.features, "lead": min(float(lead), self.margin)}
            ranked.append(candidate._replace(features=features))
        return ranked


class SchemaKind:
    """As it stands, the kind of a parser that has no schema.

    A subclass sets `language`, `options` and `links`, and writes `schema` and `link`.

    Args:
        codec, grammar, networks: Those of its `Parser`.
    """

    name: ClassVar[str] = ""
    language: ClassVar[str]  # the name of the one whose parsers get a registered kind
    options: ClassVar[Sequence[str]] = ()  # of a call, which `schema` takes
    has_threshold: ClassVar[bool] = False  # whether it abstains by default
    links: ClassVar[bool] = False  # whether it gives a `LinkedRequest`, which has features to weigh
    # Whether graphs decode each request on its own, as its beams are then a batch that shares much.
    decodes_alone: ClassVar[bool] = False
    codec_class: ClassVar[type[Codec]] = Codec

    def __init__(self, codec: Codec, grammar: Grammar, networks: NetworkSource) -> None:
        self.codec, self.grammar, self.networks = codec, grammar, networks

    @classmethod
    def read_stored(
        cls, vocabulary: Mapping[str, Any], tools_file: str | PathLike[str] | None
    ) -> Tools | None:
        """The codec's `toolbox`, from the content of a checkpoint's vocabulary file."""
        return None

    def schema(self, *_: Any, **options: Any) -> Any:
        """The schema for one call, from those of its `options` that are given."""

    def items(self, schema: Any) -> list[Item]:
        return []

    def link(self, text: str, schema: Any, now: datetime) -> Request:
        """Read an utterance, and tie its words to the schema."""
        utterance = self.codec.cut(text)
        return Request(self.codec, utterance, self.codec.encode(utterance))

    def blank_notes(self, schema: Any) -> Result:
        """The further keys of a result, as an empty one has them."""
        return {}

    def completed(self, result: Result, schema: Any) -> Result:
        """A valid result, as the caller gets it."""
        return result
