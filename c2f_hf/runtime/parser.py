"""`Parser`: a request's whole way. It links, searches, ranks, checks, falls back and rates."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, repeat
from typing import Any, cast

import numpy as np

from ..checkpoint.registry import schema_kind
from ..errors import InputError, check_search, check_text
from ..languages.grammar import Grammar
from ..languages.sketch_faults import check_typed
from ..schema.constrained_search import ConstrainedDecoder
from ..schema.items import ItemStates
from ..schema.protocol import LinkedRequest
from ..schema.ranker import Ranker
from ..schema.request import Request
from ..search.beam_search import Hypothesis
from ..search.network import Network, NetworkSource, Stoppable
from ..search.searching import search
from ..search.settings import LEAST_THRESHOLD, Settings
from ..text.codec import Codec
from ..text.words import Utterance
from ..values.dates.now import read_now
from .batches import Job, Schedule, padded, rough_length
from .loading import open_checkpoint
from .options import Options, Threshold
from .results import results_of
from .workers import default_threads, work_through

_MOST_FOR_A_THREAD = 48  # rows at a time; larger batches have more padding, and outgrow the cache
_FEWEST_FOR_A_THREAD = 4


class Parser:
    """Turns requests in plain language into programs. Several threads may share one.

    >>> Parser.from_pretrained("django")("call the function func")["output"]
    'func()'

    Get one with `from_pretrained`, and call it. Its other members serve the rest of the package.

    Args:
        codec: Turns text into the network's inputs, and its choices into programs.
        grammar: Says which sketch token may come next.
        networks: Gives the network to decode with.
        settings: The model's limits, and its ranker's weights.
    """

    def __init__(
        self, codec: Codec, grammar: Grammar, networks: NetworkSource, settings: Settings
    ) -> None:
        self.codec, self.grammar, self.networks, self.settings = codec, grammar, networks, settings
        kind = schema_kind(codec.language, has_tools=bool(codec.toolbox))
        self.kind, self._item_states = kind(codec, grammar, networks), ItemStates()

    @property
    def ranker(self) -> Ranker:
        return Ranker(self.settings.ranker, self.settings.calibration)

    @property
    def threshold(self) -> Threshold:
        """The default of a parser that has one."""
        settings = self.settings
        return Threshold(settings.min_confidence, settings.min_confidence_to_write, LEAST_THRESHOLD)

    @classmethod
    def from_pretrained(
        cls, name: str | os.PathLike[str] = "django", *, revision: str | None = None
    ) -> "Parser":
        """Load a checkpoint. Its own code is never run, and torch only if it has no graphs.

        Args:
            name: A folder, the name of a shipped checkpoint, or a Hub id, tried in that order.
            revision: The branch, tag or commit of a Hub model.

        Raises:
            InputError: There is no such checkpoint, or it is damaged or of a newer format.
        """
        return cls(*open_checkpoint(name, revision))

    def __call__(
        self,
        inputs: str | Iterable[str],
        *,
        sketch: str | Sequence[str] | None = None,
        **options: Any,
    ) -> Any:
        """Parse one utterance into a dict, a list into a list, and an iterator lazily.

        Args:
            inputs: One utterance, or several.
            sketch: A sketch to fill instead of predicting one, or a list of one for each utterance.
            num_beams: The width of the search; 1 is greedy. With tools it is at least 4.
            top_k: Give a list of up to this many different programs, best first, for each.
                Their confidences add up to at most 1.
            min_confidence: Below this, give an empty, invalid result with `abstained` set. With
                tools and for `sql` the default is the one that training chose, which is higher for
                a call that `writes`, and 0 gives the best guess.
            check: Says whether an output that the language's parser accepts will do. It runs on
                the caller's thread.
            database: A SQLite file, or a table's, on which an output must run. It is only read. A
                parser over tables takes its schema and its cells from there.
            schema: For such a parser, `CREATE TABLE` text instead, or a list of one for each
                utterance. By default it has the schema that it was trained on.
            descriptions: For `sql` and its descendants, what some names mean: a mapping such as
                `{"orders.amt": "total in euros"}`, or a JSON file of one.
            run: Also run the query on `database`, for up to 5 s, and give its `columns` and its
                first 10,000 `rows`, with `more_rows` set if it has others.
            tools: For a parser of tool calls, these instead of the stored ones: a list of
                tools, typed functions and names of stored tools, or a JSON file.
            history: For a parser that reads tools, the conversation's earlier results, oldest
                first, or a list of such lists, one for each utterance.
            now: What its dates and times count from, as a `datetime` or ISO text, or a list of one
                for each utterance. By default the clock.
            fallback: False keeps to the first search, whatever the checks say of its outputs.
            max_length: The longest sketch, counting its end mark.
            max_new_tokens: The longest output, counting the sketch, its end mark and the values.
            batch_size: The most utterances that are decoded together.
            num_workers: How many threads decode a list; by default one for each core, up to four.
            stop: A `threading.Event`. Once it is set, the call raises `CancelledError`.

        Returns:
            For each utterance its `output`, `sketch`, `confidence` (the chance that the output is
            right) and `valid`. An output that fails a check gives way to the next candidate, and
            only if none passes is the result not valid. A blank utterance gives an empty, invalid
            result. So does a refused one among others, or one with a value that can't be written
            safely; those have an `error`. With tools, `missing` names the required arguments that
            the utterance doesn't give, `ignored` lists what the output doesn't account for, and
            `dropped` the values among that, from which a parser abstains too. `question` asks for
            what is missing. `revises` is the place in the history of the result that this one
            replaces, or None. Over tables, `summary` says in a sentence what the query does, and
            `matched` lists the words that gave a value, with its column. `refusal` says why `sql`
            believes that no query will do, and then it abstains too.

        Raises:
            InputError: An option is out of range, or a lone utterance is refused.
        """
        chosen = self.options(**options)
        if isinstance(inputs, (str, bytes, Mapping)) or not isinstance(inputs, Iterable):
            check_text(inputs, "the utterance")
            ((text, given),) = _paired([str(inputs)], sketch)
            request = self.read(text, given, chosen)
            self.find_candidates([request], chosen)
            return self.result(request, chosen)
        pairs = _paired(inputs, sketch)
        if isinstance(inputs, Iterator) and not chosen.listed:
            chunks = iter(lambda: list(islice(pairs, chosen.batch_size)), [])
            return (result for chunk in chunks for result in self._results(chunk, chosen))
        return self._results(list(pairs), chosen)

    def options(self, **given: Any) -> Options:
        """The options of a call, with the model's defaults."""
        if given.get("num_beams") is None:
            given["num_beams"] = self.settings.num_beams
        options = Options.of(given, self.kind.options)
        options.default_threshold = self.threshold if self.kind.has_threshold else None
        options.schema = None if "schema" in options.listed else self._schema(options)
        return options

    def _schema(self, options: Options) -> Any:
        context = options.context.items()
        return self.kind.schema(**{k: v for k, v in context if k not in ("now", "history")})

    def read(self, text: str, sketch: str | None = None, options: Options | None = None) -> Request:
        """The request for an utterance, and perhaps for a sketch to fill."""
        options = options or self.options()
        options.check_stop()
        if options.listed:
            raise InputError(f"one utterance takes one `{options.listed[0]}`, not a list")
        schema = self._schema(options) if options.schema is None else options.schema
        earlier = {name: options.context[name] for name in options.context.keys() & {"history"}}
        request = self.kind.link(text, schema, read_now(options.context.get("now")), **earlier)
        check_search(len(request.utterance), options.width)
        if sketch is not None:
            check_typed(sketch, self.grammar)
            request.fields["sketch_ids"] = np.array(self.codec.encode_sketch(sketch))
        return request

    def answered(self, pairs: Sequence[tuple[str, str | None]], options: Options) -> list[Request]:
        """A request with its candidates for each utterance and sketch. None is left out."""
        requests, each = dict[int, Request](), options.for_each(len(pairs))

        def read(index: int) -> Request:
            try:
                requests[index] = self.read(*pairs[index], each[index])
            except InputError as error:
                requests[index] = Request(self.codec, Utterance(""), {}, error=str(error))
            return requests[index]

        # Rows of like length share a batch, and the slowest start first.
        lengths = [rough_length(text) for text, _ in pairs]
        order = sorted(range(len(pairs)), key=lengths.__getitem__, reverse=True)
        self.find_candidates(map(read, order), options, len(pairs))
        return [requests[index] for index in range(len(pairs))]

    def find_candidates(self, requests: Iterable[Request], options: Options, rows: int = 1) -> None:
        """Search ever wider, until each of the `rows` requests has enough valid candidates."""
        ranker, checks = self.ranker, [options.check] if options.check else []
        searches, settings = options.searches(), replace(self.settings, scores_given_sketches=True)
        if options.max_new_tokens is not None:
            settings = replace(settings, max_new_tokens=options.max_new_tokens)

        def decode(job: Job) -> list[list[Hypothesis]]:
            decoder, batch = None, cast(list[LinkedRequest], job.batch)
            if isinstance(job.batch[0], LinkedRequest):
                states = self._item_states.of_batch([request.fields for request in batch], network)
                decoder = partial(
                    ConstrainedDecoder, requests=batch, ranker=ranker, item_states=states
                )
            sizes = *searches[job.attempt], options.max_length
            return search(network, self.kind.grammar, settings, padded(job.batch), *sizes, decoder)

        def judge(job: Job, found: list[list[Hypothesis]]) -> Iterable[Job]:
            for request, outputs in zip(job.batch, found, strict=True):
                request.consider(outputs, ranker, checks, options.wanted)
            short = [r for r in job.batch if r.count_valid() < options.wanted and not r.error]
            return schedule.further_jobs(short, job.attempt)

        with self.networks.decoding() as network:
            network = Stoppable(network, options.check_stop) if options.stop else network
            threads, size = _share_out(network, rows, options, self.kind.decodes_alone)
            schedule = Schedule(rows, size, [width for width, _ in searches])
            work_through(schedule.first_jobs(requests), decode, judge, threads)

    def _results(self, pairs: Sequence[tuple[str, str | None]], options: Options) -> list[Any]:
        return [self.result(request, options) for request in self.answered(pairs, options)]

    def result(self, request: Request, options: Options) -> Any:
        """What the caller gets for a request that has its candidates."""
        options.check_stop()
        notes = self.kind.blank_notes(options.schema)
        results = [
            self.kind.completed(result, options.schema) if result["valid"] else result
            for result in results_of(request, self.ranker, notes, options.threshold)
        ]
        return results if options.top_k else results[0]


def _share_out(network: Network, rows: int, options: Options, alone: bool) -> tuple[int, int]:
    """How many threads are to decode this many rows, and in batches of what size."""
    if not network.frees_the_gil:
        return 1, options.batch_size
    most = rows // _FEWEST_FOR_A_THREAD
    threads = min(options.num_workers or default_threads(), most) if most > 1 else 1
    size = min(options.batch_size, _MOST_FOR_A_THREAD, math.ceil(rows / threads))
    return threads, 1 if alone else size


def _paired(
    texts: Iterable[str], sketch: str | Sequence[str] | None
) -> Iterator[tuple[str, str | None]]:
    if sketch is None or isinstance(sketch, str):
        return zip(texts, repeat(sketch), strict=False)
    texts = list(texts)
    if len(texts) != len(sketch):
        raise InputError(f"there are {len(texts)} utterances but {len(sketch)} sketches")
    return zip(texts, sketch, strict=True)
