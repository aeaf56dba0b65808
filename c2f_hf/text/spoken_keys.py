"""Keys whose values come from the request, so that a value which it lacks must be an invention."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence

from .language import Language, Split
from .spans import find_span
from .words import Utterance

# For each such key, the values that training nevertheless gives it unsaid, as 0 for "mute".
SpokenKeys = Mapping[str, Sequence[str]]


def grown_keys(
    spoken: SpokenKeys,
    rows: Sequence[tuple[Utterance, Split]],
    language: Language,
    old_tokens: Container[str],
) -> SpokenKeys:
    """With what more pairs show. An old key that was not spoken stays so."""
    uses, unsaid = Counter[str](), dict[str, Counter[str]]()
    for utterance, parts in rows:
        for member, value, is_said in _members(parts, utterance, language):
            uses[key := parts.sketch[member.start]] += 1
            unsaid.setdefault(key, Counter()).update([] if is_said else [value])
    new = [key for key in uses if key not in old_tokens and unsaid[key].total() < uses[key] / 2]
    return {key: sorted({*spoken.get(key, ()), *unsaid.get(key, ())}) for key in (*spoken, *new)}


def without_inventions(
    parts: Split,
    copied: Sequence[bool],
    utterance: Utterance,
    language: Language,
    spoken: SpokenKeys,
) -> Split:
    """Less each member that has a spoken key, and a value that is neither said nor implied."""
    invented = {
        position
        for member, value, is_said in _members(parts, utterance, language, copied)
        if not is_said and value not in spoken.get(parts.sketch[member.start], [value])
        for position in member
    }
    owners = [k for k, token in enumerate(parts.sketch) for _ in language.holes(token)]
    return Split(
        [token for k, token in enumerate(parts.sketch) if k not in invented],
        [value for k, value in zip(owners, parts.values, strict=True) if k not in invented],
    )


def _members(
    parts: Split, utterance: Utterance, language: Language, copied: Sequence[bool] = ()
) -> Iterator[tuple[range, str, bool]]:
    """Each with its value, and whether the utterance has that."""
    if members := language.members(parts.sketch):
        for hole, (value, kind) in enumerate(language.with_kinds(parts)):
            if hole in members:
                is_copied = bool(copied) and copied[hole]
                is_said = is_copied or find_span(utterance, value, kind) is not None
                yield members[hole], value, is_said
