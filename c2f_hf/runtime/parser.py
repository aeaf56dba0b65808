"""`Parser`: a request's whole way. It reads, searches, checks, falls back and rates."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError, check_search, check_text
from ..languages.database import open_database
from ..languages.grammar import Grammar
from ..search.beam_search import Hypothesis
from ..search.network import Network, NetworkSource
from ..search.searching import search
from ..search.settings import Settings
from ..text.codec import Codec
from .batches import Job, Schedule, padded, rough_length
from .checkpoint import open_checkpoint
from .options import Options, moment
from .request import Check, Request
from .workers import default_threads, work_through

if TYPE_CHECKING:
    from .call_request import Caller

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
        settings: The model's limits and calibration.
    """

    def __init__(
        self, codec: Codec, grammar: Grammar, networks: NetworkSource, settings: Settings
    ) -> None:
        self.codec, self.grammar, self.networks, self.settings = codec, grammar, networks, settings
        self._caller = _caller(codec, networks) if codec.toolbox else None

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
            num_beams: The width of the search; 1 is greedy.
            top_k: Give a list of up to this many different programs, best first, for each.
            min_confidence: Below this, give an empty, invalid result with `abstained` set.
            check: Says whether an output that the language's parser accepts will do. It runs on
                the caller's thread.
            database: A SQLite file on which an output must run. It is opened read-only.
            tools: For a parser trained with tools, these instead of the stored ones: a list of
                tools, typed functions and names of stored tools, or a JSON file.
            now: What its dates and times count from, as a `datetime` or ISO text, or a list of one
                for each utterance. By default the clock.
            fallback: False keeps to the first search, whatever the checks say of its outputs.
            max_length: The longest sketch, counting its end mark.
            max_new_tokens: The longest output, counting the sketch, its end mark and the values.
            batch_size: The most utterances that are decoded together.
            num_workers: How many threads decode a list; by default one for each core, up to four.

        Returns:
            For each utterance its `output`, `sketch`, `confidence` (the chance that the output is
            right) and `valid`. An output that fails a check gives way to the next candidate, and
            only if none passes is the result not valid. A blank utterance gives an empty, invalid
            result. So does a refused one among others, or one with a value that can't be written
            safely; those have an `error`. With tools, `missing` names the required arguments that
            the utterance doesn't give, and `ignored` lists what the output doesn't account for.

        Raises:
            InputError: An option is out of range, or a lone utterance is refused.
        """
        chosen = self.options(**options)
        if isinstance(inputs, (str, bytes, Mapping)) or not isinstance(inputs, Iterable):
            check_text(inputs, "the utterance")
            ((text, given),) = _paired([str(inputs)], sketch)
            request = self.read(text, given, chosen)
            self.find_candidates([request], chosen)
            return request.result(chosen, self.settings.calibration)
        pairs = _paired(inputs, sketch)
        if isinstance(inputs, Iterator) and not isinstance(chosen.now, list):
            chunks = iter(lambda: list(islice(pairs, chosen.batch_size)), [])
            return (result for chunk in chunks for result in self._results(chunk, chosen))
        return self._results(list(pairs), chosen)

    def options(self, **given: Any) -> Options:
        """The options of a call, with the model's defaults."""
        if given.get("num_beams") is None:
            given["num_beams"] = self.settings.num_beams
        if not self._caller and given.get("tools") is not None:
            raise InputError("this parser takes no tools, as it was not trained with --tools")
        options = Options.of(**given)
        if isinstance(options.now, list | tuple):
            options.now = list(map(moment, options.now))
        elif options.now is not None:
            options.now = moment(options.now)
        if self._caller:
            options.tools = self._caller.offer(options.tools)
        return options

    def read(self, text: str, sketch: str | None = None, options: Options | None = None) -> Request:
        """The request for an utterance, and perhaps for a sketch to fill."""
        options = options or self.options()
        if isinstance(options.now, list):
            raise InputError("one utterance takes one `now`, not a list")
        if self._caller:
            request: Request = self._caller.read(text, options.tools, moment(options.now))
        else:
            request = Request(utterance := self.codec.cut(text), self.codec.encode(utterance))
        check_search(len(request.utterance), options.width)
        if sketch is not None:
            request.fields["sketch_ids"] = np.array(self.codec.encode_sketch(sketch))
        return request

    def answered(self, pairs: Sequence[tuple[str, str | None]], options: Options) -> list[Request]:
        """A request with its candidates for each utterance and sketch. None is left out."""
        requests, nows = dict[int, Request](), options.now
        if isinstance(nows, list) and len(nows) != len(pairs):
            raise InputError(f"there are {len(pairs)} utterances but {len(nows)} times in `now`")

        def read(index: int) -> Request:
            own = replace(options, now=nows[index]) if isinstance(nows, list) else options
            try:
                requests[index] = self.read(*pairs[index], own)
            except InputError as error:
                requests[index] = self.read("", None, own)
                requests[index].error = str(error)
            return requests[index]

        # Rows of like length share a batch, and the slowest start first.
        lengths = [rough_length(text) for text, _ in pairs]
        order = sorted(range(len(pairs)), key=lengths.__getitem__, reverse=True)
        self.find_candidates(map(read, order), options, len(pairs))
        return [requests[index] for index in range(len(pairs))]

    def find_candidates(self, requests: Iterable[Request], options: Options, rows: int = 1) -> None:
        """Search ever wider, until each of the `rows` requests has enough valid candidates."""
        checks: list[Check] = [self.codec.language.is_well_formed]
        if options.database is not None:
            checks.append(open_database(options.database, self.codec.language).runs)
        checks += [options.check] if options.check else []

        searches, settings = options.searches(), self.settings
        if options.max_new_tokens is not None:
            settings = replace(settings, max_new_tokens=options.max_new_tokens)

        def decode(job: Job) -> list[list[Hypothesis]]:
            grammar, kind = self.grammar, None
            if self._caller:
                grammar, kind = self._caller.grammar, self._caller.decoder_for(job.batch)
            sizes = *searches[job.attempt], options.max_length
            return search(network, grammar, settings, padded(job.batch), *sizes, kind)

        def judge(job: Job, found: list[list[Hypothesis]]) -> Iterable[Job]:
            for request, outputs in zip(job.batch, found, strict=True):
                request.consider(outputs, self.codec, checks, options.wanted)
            short = [r for r in job.batch if r.count_valid() < options.wanted and not r.error]
            return schedule.further_jobs(short, job.attempt)

        with self.networks.decoding() as network:
            threads, size = _share_out(network, rows, options)
            schedule = Schedule(rows, size, [width for width, _ in searches])
            work_through(schedule.first_jobs(requests), decode, judge, threads)

    def _results(self, pairs: Sequence[tuple[str, str | None]], options: Options) -> list[Any]:
        calibration = self.settings.calibration
        return [request.result(options, calibration) for request in self.answered(pairs, options)]


def _caller(codec: Codec, networks: NetworkSource) -> "Caller":
    from .call_request import Caller  # here, so that a parser without tools starts sooner

    return Caller(codec, networks)


def _share_out(network: Network, rows: int, options: Options) -> tuple[int, int]:
    """How many threads are to decode this many rows, and in batches of what size."""
    if not network.frees_the_gil:
        return 1, options.batch_size
    most = rows // _FEWEST_FOR_A_THREAD
    threads = min(options.num_workers or default_threads(), most) if most > 1 else 1
    return threads, min(options.batch_size, _MOST_FOR_A_THREAD, math.ceil(rows / threads))


def _paired(
    texts: Iterable[str], sketch: str | Sequence[str] | None
) -> Iterator[tuple[str, str | None]]:
    if sketch is None or isinstance(sketch, str):
        return zip(texts, repeat(sketch), strict=False)
    texts = list(texts)
    if len(texts) != len(sketch):
        raise InputError(f"there are {len(texts)} utterances but {len(sketch)} sketches")
    return zip(texts, sketch, strict=True)
