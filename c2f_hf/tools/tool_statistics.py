"""What training pairs say about their tools, besides what the weights learn."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ToolStatistics:
    """A place is a function's argument, as in "set_volume.level".

    Attributes:
        words: For each function that has examples, their words outside the values.
        value_words: The words that examples have only inside values.
        places: Those that some example fills.
        implied: For a place, each value that an example gives it unsaid, with the words that only
            such examples have: 0, with "mute".
        inferred: The places whose values often go unsaid, as a boolean's do.
        tags: For a date or time, the tags of the readings that the examples take, commonest first.
        has_seconds: Whether the examples' times are written with seconds.
        has_several, has_none: Whether an example has several calls, and whether one has none.
        has_nulls: Whether the examples give null for a required argument that is not said.
        units: For a number whose schema names no unit, those in which the examples give it.
        prototypes: For a function, an argument or a value, its examples' mean meaning, packed.
        off_topic_threshold: The cosine with the nearest prototype that a request needs.
        open_ended: The functions, such as a search, whose own examples often fall below that.
        named_edge: The most that can be added to descriptions' cosines, and still hardly any
            example be nearer to another function's description than to its own prototype.
    """

    words: dict[str, list[str]] = field(default_factory=dict)
    value_words: list[str] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    implied: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    inferred: list[str] = field(default_factory=list)
    tags: dict[str, list[str]] = field(default_factory=dict)
    has_seconds: bool = False
    has_several: bool = False
    has_none: bool = False
    has_nulls: bool = False
    units: dict[str, list[str]] = field(default_factory=dict)
    prototypes: dict[str, str] = field(default_factory=dict)
    off_topic_threshold: float | None = None
    open_ended: list[str] = field(default_factory=list)
    named_edge: float = 0.0
