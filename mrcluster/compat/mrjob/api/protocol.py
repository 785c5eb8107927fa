"""Protocols: how a pair is written as a line, and read from one."""

from __future__ import annotations

import json
import pickle
from typing import Any

from mrcluster.compat.mrjob.api.helpers import to_unicode

Pair = tuple[Any, Any]


class _Codec:
    def _loads(self, value: bytes) -> Any:
        raise NotImplementedError

    def _dumps(self, value: Any) -> bytes:
        raise NotImplementedError


class _KeyCachingProtocol(_Codec):
    """Key, tab, value. A run of equal keys is decoded once."""

    _key_text: bytes | None = None
    _key: Any = None

    def read(self, line: bytes) -> Pair:
        key, tab, value = line.partition(b"\t")
        if not tab:
            raise ValueError(f"{type(self).__name__} needs a tab in each line: {line[:200]!r}")
        if key != self._key_text:
            self._key, self._key_text = self._loads(key), key
        return self._key, self._loads(value)

    def write(self, key: Any, value: Any) -> bytes:
        return self._dumps(key) + b"\t" + self._dumps(value)


class _ValueProtocol(_Codec):
    def read(self, line: bytes) -> Pair:
        return None, self._loads(line)

    def write(self, key: Any, value: Any) -> bytes:
        return self._dumps(value)


class _PlainProtocol(_Codec):
    """Key, tab, value, where a side that is None is left out."""

    def read(self, line: bytes) -> Pair:
        whole = self._loads(line)
        key, tab, value = whole.partition("\t" if isinstance(whole, str) else b"\t")
        return key, value if tab else None

    def write(self, key: Any, value: Any) -> bytes:
        return b"\t".join([self._dumps(side) for side in (key, value) if side is not None])


class _JSON(_Codec):
    def _loads(self, value: bytes) -> Any:
        return json.loads(value.decode())

    def _dumps(self, value: Any) -> bytes:
        return json.dumps(value).encode()


class _Pickle(_Codec):
    def _loads(self, value: bytes) -> Any:
        return pickle.loads(value.decode("unicode_escape").encode("latin-1"))

    def _dumps(self, value: Any) -> bytes:
        return pickle.dumps(value).decode("latin-1").encode("unicode_escape")


class _Repr(_Codec):
    def _loads(self, value: bytes) -> Any:
        """Input is data: unlike mrjob's `eval`, this runs none of it."""
        import ast

        return ast.literal_eval(value.decode())

    def _dumps(self, value: Any) -> bytes:
        return repr(value).encode()


class _Bytes(_Codec):
    def _loads(self, value: bytes) -> Any:
        return value

    def _dumps(self, value: Any) -> bytes:
        return b"".join([value])


class _Text(_Codec):
    def _loads(self, value: bytes) -> Any:
        return to_unicode(value)

    def _dumps(self, value: Any) -> bytes:
        return str.encode(value)


class JSONProtocol(_JSON, _KeyCachingProtocol):
    pass


class JSONValueProtocol(_JSON, _ValueProtocol):
    pass


class PickleProtocol(_Pickle, _KeyCachingProtocol):
    pass


class PickleValueProtocol(_Pickle, _ValueProtocol):
    pass


class ReprProtocol(_Repr, _KeyCachingProtocol):
    pass


class ReprValueProtocol(_Repr, _ValueProtocol):
    pass


class BytesProtocol(_Bytes, _PlainProtocol):
    pass


class BytesValueProtocol(_Bytes, _ValueProtocol):
    pass


class TextProtocol(_Text, _PlainProtocol):
    pass


class TextValueProtocol(_Text, _ValueProtocol):
    def read(self, line: bytes) -> Pair:
        """Nearly every job reads every input line through this, so it makes no other call."""
        try:
            return None, line.decode()
        except UnicodeDecodeError:
            return super().read(line)


RawProtocol, RawValueProtocol = TextProtocol, TextValueProtocol
StandardJSONProtocol = SimpleJSONProtocol = RapidJSONProtocol = UltraJSONProtocol = JSONProtocol
StandardJSONValueProtocol = SimpleJSONValueProtocol = JSONValueProtocol
RapidJSONValueProtocol = UltraJSONValueProtocol = JSONValueProtocol
