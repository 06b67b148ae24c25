"""A compiler for functions that are only ever inlined.

Numba optimises every function and generates its machine code, with all that it calls, and then does so again for each
of its callers. For kernels that nest many levels deep, that is most of the time spent compiling.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _InlinedLibrary(JITCodeLibrary):
    """Holds intermediate code for callers to link."""

    @property
    def codegen(self) -> Any:
        """There is no machine code to give an environment to."""
        return SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        """The kernel does that, once."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class InliningCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _InlinedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
