"""Using the time that is spent waiting for a child process."""

from collections.abc import Callable, Iterable
from threading import Thread
from typing import Generic, Self, TypeVar

T = TypeVar("T")


class Background(Thread, Generic[T]):
    """Work that starts at once. (`concurrent.futures` takes longer to import than this saves.)"""

    def __init__(self, work: Callable[[], T]) -> None:
        super().__init__(daemon=True)
        self._work = work
        self._failure: Exception | None = None
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.join()

    def run(self) -> None:
        try:
            self._value = self._work()
        except Exception as failure:
            self._failure = failure

    def result(self, *, importing: Iterable[str] = ()) -> T:
        """Wait for it. For as long as it takes, load the modules that may be needed next."""
        for module in importing:
            if self.is_alive():
                __import__(module)
        self.join()
        if self._failure:
            raise self._failure
        return self._value
