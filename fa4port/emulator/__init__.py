"""Runs gfx90a, gfx942 and gfx950 machine code on the CPU, behind a stand-in for libamdhip64."""

from fa4port.emulator.library import runtime_library
from fa4port.emulator.reports import Fault, Launch
from fa4port.emulator.sessions import Options, Session, session

__all__ = ["Fault", "Launch", "Options", "Session", "runtime_library", "session"]
