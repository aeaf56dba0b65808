"""What `tools` is pretrained on: its sources, how rows are drawn from them, and those held out."""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from ..augment.application_tools import as_tool_set, names_in
from ..augment.follow_ups import FollowUps
from ..augment.framing import Framer
from ..augment.value_samplers import samplers_of
from ..corpora import call_corpora
from ..corpora.applications import bundled_applications
from ..errors import InputError
from ..examples.aligned_calls import align
from ..examples.call_examples import CallExample
from ..examples.dialogue_rows import in_context
from ..examples.tool_sets import ToolSet
from ..files.spelled_json import dump_json, load_json
from ..tools.tool_catalog import Catalog
from ..tools.tool_lists import read_tools
from ..tools.toolbox import Toolbox
from ..values.locales import EN_US
from .call_task import NOW, Mix, Row, varied
from .topics import off_topic_requests

_ROWS_IN_AN_EPOCH = 10_000
_WORDINGS = 3  # of each application's schemas
_PUBLIC = {  # each corpus with its share of the rows; the applications have the rest
    call_corpora.many_tools: 0.1,
    call_corpora.schema_guided: 0.035,
    call_corpora.schema_guided_turns: 0.045,
    call_corpora.topv2: 0.06,
    call_corpora.snips: 0.02,
}
_OF_PUBLIC = Mix(
    other_values=0.15,
    refused=0.03,
    corrected=0.01,
    unsettled=0,
    refused_value=0,
    joined=0.04,
    remark=0.03,
    after_a_call=0.0,
)
_ROOMS = {1: 12, 16: 24, 24: 24, 32: 20, 48: 16, 96: 4}  # for items, and how often each is given
# Of the rows of applications that have written follow-ups, and of those that have none.
_FOLLOW_UPS = {True: 0.36, False: 0.08}
_LONE_WITHHELD = 0.3  # of the rows with room for one tool, those where it is the wrong one
_STRANGERS = 0.035  # rows whose request is for other tools altogether
_FEWER_REFUSED = 0.35  # the share of the written ones that give way to a request
# Of the rows of a set that has prototypes, those that get them; and functions there with none.
_TAUGHT, _UNTAUGHT_FUNCTION = 0.85, 0.15


class Source(NamedTuple):
    sets: list[ToolSet]
    portion: float  # of the rows
    mix: Mix
    follow_ups: float = 0.0  # the share of its rows that are made into those


def read_sources(seed: int) -> list[Source]:
    applications = bundled_applications(held_out=False)
    names = names_in(applications)
    written = [
        as_tool_set(application, names, random.Random(f"{seed} {application.title} {k}"))
        for application in applications
        for k in range(_WORDINGS)
    ]
    for tools in written[::_WORDINGS]:
        tools.is_taught = True
    public = [
        Source(list(_as_tool_sets(read())), portion, _OF_PUBLIC)
        for read, portion in _PUBLIC.items()
    ]
    own, portion = [], (1 - sum(_PUBLIC.values())) / sum(len(t.examples) for t in written)
    for has_follow_ups, share in _FOLLOW_UPS.items():
        if sets := [tools for tools in written if bool(tools.follow_ups) == has_follow_ups]:
            own.append(Source(sets, portion * sum(len(t.examples) for t in sets), Mix(), share))
    return [*own, *public]


def _as_tool_sets(groups: Iterable[call_corpora.Group]) -> Iterator[ToolSet]:
    """Values are as typed. Rows that break their schemas are left out."""
    for group in groups:
        with suppress(InputError):
            toolbox, examples = Toolbox(read_tools(group.tools), EN_US), []
            catalog = Catalog(toolbox.shapes, toolbox.statistics, toolbox.meanings)
            for text, calls, history in group.pairs:
                with suppress(InputError):
                    row = align(text, load_json(dump_json(calls)), toolbox, NOW)
                    turns = [{"output": dump_json(earlier)} for earlier in history]
                    if found := in_context(row, turns, catalog, toolbox):
                        values = tuple(value._replace(style=0) for value in found[1].values)
                        examples.append(found[1]._replace(values=values))
            if examples:
                tools = ToolSet(toolbox, examples, writes=group.writes)
                tools.samplers = samplers_of(tools)
                tools.is_taught = len(tools.requests) > 4 * len(toolbox.tools)
                yield tools


def draw_rows(sources: Sequence[Source], generator: random.Random) -> list[Row]:
    """Those of one epoch."""
    rows, strangers = list[Row](), off_topic_requests()
    for source in sources:
        sizes = [*accumulate(len(tools.examples) for tools in source.sets)]
        count = round(source.portion * _ROWS_IN_AN_EPOCH)
        for tools in generator.choices(source.sets, cum_weights=sizes, k=count):
            rows.append(_draw_row(tools, source, strangers, generator))
    generator.shuffle(rows)
    return rows


def _draw_row(
    tools: ToolSet, source: Source, strangers: Sequence[str], generator: random.Random
) -> Row:
    index = generator.randrange(len(tools.examples))
    if tools.examples[index].is_refused and generator.random() < _FEWER_REFUSED:
        index = generator.choice(tools.requests)
    (room,) = generator.choices(list(_ROOMS), list(_ROOMS.values()))
    mix = source.mix._replace(withheld=_LONE_WITHHELD) if room == 1 else source.mix
    row = varied(Row(tools, tools.examples[index], (index,), room), mix, generator)
    if generator.random() < source.follow_ups and (turn := FollowUps(tools, generator).draw()):
        row = Row(tools, turn, (), max(room, 24))

    other = generator.choice(source.sets) if generator.random() < _STRANGERS else None
    if other and other.requests and other.writes.keys().isdisjoint(tools.writes):
        text = Framer(other, generator).example(generator.randrange(len(other.examples))).text
        text = generator.choice([text, text, generator.choice(strangers)])
        row = row if other is tools else Row(tools, CallExample(text, (), ()), (), room)

    if tools.is_taught and generator.random() < _TAUGHT:
        names = tools.toolbox.shapes.calls
        untaught = frozenset(name for name in names if generator.random() < _UNTAUGHT_FUNCTION)
        row = row._replace(untaught=untaught)
    return row


def held_out_rows() -> list[Row]:
    """Each written request once, one in ten again with its tool withheld, and some later turns."""
    rows, generator = [], random.Random(0)
    for application in bundled_applications(held_out=True):
        tools = as_tool_set(application, {}, None)
        for index in range(len(tools.examples)):
            example = Framer(tools, generator).example(index)
            rows.append(Row(tools, example, (index,), 0))
            if example.functions and generator.random() < 0.1:
                refused = example._replace(is_refused=True)
                rows.append(Row(tools, refused, (index,), 0, frozenset(example.functions)))
        turns = (FollowUps(tools, generator).draw() for _ in range(len(tools.examples) // 4))
        rows += [Row(tools, turn, (), 0) for turn in turns if turn]
    generator.shuffle(rows)
    return rows


def with_a_lone_tool(rows: Sequence[Row]) -> Iterator[Row]:
    """Each plain request twice: offered only its own tool, and only some other."""
    generator = random.Random(0)
    for row in (r for r in rows if len(r.example.functions) == 1 and not r.example.history):
        names = frozenset(row.tools.toolbox.shapes.calls)
        if others := sorted(names - row.example.functions):
            yield row._replace(withheld=frozenset(others))
            refused = row.example._replace(is_refused=True)
            yield row._replace(example=refused, withheld=names - {generator.choice(others)})
