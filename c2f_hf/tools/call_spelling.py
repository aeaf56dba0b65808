"""How a user's targets spell their calls. The model learns one spelling, and outputs get theirs."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import Any, Self

from ..errors import InputError

Calls = list[dict[str, Any]]  # each {"name": ..., "arguments": {...}}

_ARGUMENTS = ("arguments", "parameters", "args", "params", "input")


@dataclass(frozen=True)
class Spelling:
    name: str = "name"
    arguments: str | None = "arguments"  # None if they stand beside the name
    always_a_list: bool = False

    @classmethod
    def of(cls, targets: Iterable[Any], functions: Container[str]) -> Self:
        """The commonest among these targets."""
        listed = [target if isinstance(target, list) else [target] for target in targets]
        calls = [call for given in listed for call in given if isinstance(call, dict)]
        names = Counter(
            k for c in calls for k, v in c.items() if isinstance(v, str) and v in functions
        )
        name = names.most_common(1)[0][0] if names else "name"
        keys = Counter(key for call in calls for key in call if key != name)
        holder = next((key for key in _ARGUMENTS if keys[key] > keys.total() / 2), None)
        lone = [
            given is target
            for given, target in zip(listed, targets, strict=True)
            if len(given) == 1
        ]
        return cls(name, holder if keys else "arguments", sum(lone) > len(lone) / 2)

    def read(self, target: Any) -> Calls:
        calls = []
        for call in target if isinstance(target, list) else [target]:
            if not isinstance(call, dict) or not isinstance(call.get(self.name), str):
                raise InputError(f'a call must be an object with its function as "{self.name}"')
            arguments = {key: value for key, value in call.items() if key != self.name}
            if self.arguments:
                if others := arguments.keys() - {self.arguments}:
                    raise InputError(f'a call has "{min(others)}" outside its "{self.arguments}"')
                arguments = arguments.get(self.arguments) or {}
            calls.append({"name": call[self.name], "arguments": arguments})
        return calls

    def write(self, calls: Calls) -> Any:
        written = [
            {self.name: call["name"]}
            | ({self.arguments: call["arguments"]} if self.arguments else call["arguments"])
            for call in calls
        ]
        return written if self.always_a_list or len(written) != 1 else written[0]
