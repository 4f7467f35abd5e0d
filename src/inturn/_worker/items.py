"""The payloads and results of a batch handler, which takes a list of items and returns a list."""

import typing
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from inspect import Parameter
from types import UnionType
from typing import Any, Union

import msgspec

from inturn._core.errors import ConfigurationError, Fail, InvalidJob
from inturn._core.shapes import missing_key, shape_of
from inturn._core.templates import EACH, Templates
from inturn._logs import log
from inturn._worker.annotations import Annotations
from inturn._worker.payloads import Payloads
from inturn._worker.results import Results
from inturn._worker.signature import Signature

_ITEM = "item"
_BEFORE_ITEM = len(f'{{"{_ITEM}":')


class ItemPayloads:
    """A job's payload is the fields of its item. Annotations are resolved at first use."""

    def __init__(
        self,
        handler: str,
        signature: Signature,
        annotations: Annotations,
        templates: Sequence[Templates],
    ) -> None:
        self._handler, self._annotations, self._templates = handler, annotations, templates
        self._parameter = _list_parameter(handler, signature)
        self.positional = [self._parameter.name]

    def check(self) -> None:
        """Raise now if the annotations cannot be used."""
        _ = self._decode

    def read(self, payload: msgspec.Raw | bytes) -> Any:
        try:
            return self._decode(payload)
        except msgspec.MsgspecError as error:
            raise InvalidJob(
                f"The payload does not fit the handler {self._handler}: {error}"
            ) from None

    def write(self, args: Sequence[object], kwargs: Mapping[str, object]) -> msgspec.Raw:
        if len(args) != 1 or kwargs or type(args[0]) is list:
            raise InvalidJob(
                f"A job of the batch handler {self._handler} is one item, which is given by "
                "position. For several, call enqueue_many."
            )
        text = bytes(self._as_argument.write((), {_ITEM: args[0]}))[_BEFORE_ITEM:-1]
        if not text.startswith(b"{"):
            raise InvalidJob(
                f"An item of {self._handler} must have named fields, as a dataclass or a dict "
                f"has, but this is a {type(args[0]).__qualname__}."
            )
        payload = msgspec.Raw(text)
        for templates in self._templates:
            templates.objects(payload)
        return payload

    @cached_property
    def _hint(self) -> Any:
        hint = self._annotations.resolve(self._parameter.name, self._parameter.annotation)
        if (item := _element_of(hint)) is None:
            raise ConfigurationError(
                f"The batch handler {self._handler} is given a list, so annotate "
                f"{self._parameter.name!r} as one, such as list[Transfer]."
            )
        for path in (path for each in self._templates for path in each.paths):
            if missing := missing_key(shape_of(item), path.keys, EACH):
                log.warning(
                    "The %s template needs {%s}, but the items of %s have no %s. "
                    "Correct the template, or the items' class.",
                    path.noun,
                    *(path.text, self._handler, "list there" if missing == EACH else repr(missing)),
                )
        return item

    @cached_property
    def _decode(self) -> Callable[[msgspec.Raw | bytes], Any]:
        return self._annotations.decoder(self._hint)

    @cached_property
    def _as_argument(self) -> Payloads:
        """An item is checked on its way in just as a handler's only argument would be."""
        parameter = Parameter(_ITEM, Parameter.KEYWORD_ONLY, annotation=self._hint)
        signature = Signature([parameter], None)
        return Payloads(self._handler, signature, self._annotations, ())


class ItemResults(Results):
    """Reads one job's result as an element of the list that the handler returns."""

    def _hint(self) -> Any:
        lists = filter(None, map(_element_of, _options_of(super()._hint())))
        options = _options_of(next(lists, Any))
        results = [each for each in options if not (type(each) is type and issubclass(each, Fail))]
        return Union[*results] if results else Any


def _list_parameter(handler: str, signature: Signature) -> Parameter:
    starred = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    named = [p for p in signature.parameters if p.kind not in starred]
    needed = [p for p in named if p.default is p.empty and p.name not in signature.supplied]
    if len(needed) == 1 or (needed and (signature.open_by_position or signature.open_by_name)):
        return needed[-1]
    raise ConfigurationError(
        f"The batch handler {handler} must take one argument, which is the list of its items."
    )


def _element_of(hint: Any) -> Any:
    """What a list of this type holds, or None if it is not the type of a list."""
    if hint is not Any and (typing.get_origin(hint) or hint) not in (list, Sequence):
        return None
    return next(iter(typing.get_args(hint)), Any)


def _options_of(hint: Any) -> tuple[Any, ...]:
    return typing.get_args(hint) if typing.get_origin(hint) in (Union, UnionType) else (hint,)
